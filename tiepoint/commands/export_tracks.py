"""Where each exported image shows the map's landmarks: COLMAP's tracks."""

from collections.abc import Callable, Sequence
from typing import NamedTuple

import numpy as np

from tiepoint.core.camera import Camera
from tiepoint.core.pixels import Size
from tiepoint.core.poses import transform
from tiepoint.geometry.klt import Klt
from tiepoint.slam.map import FARTHEST, NO_FRAME
from tiepoint.slam.saved import SavedMap

MOST_ERROR_PX = 1.5
MOST_CARRIED_PX = 8.0  # A landmark that is further off in one image may still fit the next.
KLT = Klt(window_px=15, levels=2)


class Sightings(NamedTuple):
    """One image's pixels (N, 2), their landmarks' rows, and their reprojection errors."""

    xy: np.ndarray
    ids: np.ndarray
    errors_px: np.ndarray

    def where(self, chosen: np.ndarray) -> "Sightings":
        return Sightings(self.xy[chosen], self.ids[chosen], self.errors_px[chosen])


NO_SIGHTINGS = Sightings(np.empty((0, 2)), np.empty(0, int), np.empty(0))


def is_shown(xy: np.ndarray, size: Size) -> np.ndarray:
    return np.minimum(xy, np.subtract(size, 1) - xy).min(axis=1) >= 0


class LandmarkFinder:
    """The map holds only its keyframes' measurements. Optical flow carries them into the images in between.

    `world_from_camera` has a row for each of the run's poses, and images are known by those rows.
    """

    def __init__(self, saved: SavedMap, world_from_camera: np.ndarray, pinhole: Camera, size: Size) -> None:
        self._saved = saved
        self._world_from_camera = world_from_camera
        self._pinhole = pinhole
        self._size = size

    def find(self, rows: Sequence[int], read_grey: Callable[[int], np.ndarray]) -> dict[int, Sightings]:
        """Those that the pinhole explains, in this image and in another."""
        keyframes = self._in_keyframes()
        passes = [self._carried(order, keyframes, read_grey) for order in (rows, rows[::-1])]
        found = {}
        for row in rows:
            both = Sightings(*map(np.concatenate, zip(passes[0][row], passes[1][row], strict=True)))
            both = both.where(np.argsort(both.errors_px, kind="stable"))
            both = both.where(np.unique(both.ids, return_index=True)[1])
            found[row] = both.where(both.errors_px < MOST_ERROR_PX)
        counts = np.bincount(np.concatenate([each.ids for each in found.values()]))
        return {row: each.where(counts[each.ids] > 1) for row, each in found.items()}

    def _in_keyframes(self) -> dict[int, Sightings]:
        arrays = self._saved.arrays
        starts = np.searchsorted(arrays["seen_by"], np.arange(len(arrays["frames"]) + 1))
        found = {}
        for number in np.flatnonzero(arrays["frames"] != NO_FRAME):
            row = int(arrays["frames"][number])
            ids, measured = (
                arrays[name][starts[number] : starts[number + 1]] for name in ("seen_ids", "measured")
            )
            pose = self._world_from_camera[row]
            turn = np.linalg.solve(pose, arrays["world_from_camera"][number])[
                :3, :3
            ]  # A pair's is rectified.
            xy = self._pinhole.project(self._saved.camera.lift(measured[:, :2], np.ones(len(ids))) @ turn.T)
            is_near = (
                np.linalg.norm(arrays["points"][ids] - pose[:3, 3], axis=1)
                < FARTHEST * arrays["depths"][number]
            )
            found[row] = self._checked(row, xy[is_near], ids[is_near])
        return found

    def _carried(
        self, rows: Sequence[int], keyframes: dict[int, Sightings], read_grey: Callable[[int], np.ndarray]
    ) -> dict[int, Sightings]:
        found: dict[int, Sightings] = {}
        for before, row in zip([None, *rows], rows, strict=False):
            found[row] = keyframes.get(row, NO_SIGHTINGS)
            if row not in keyframes and before is not None and len(found[before].ids):
                xy, ids, _ = found[before]
                guesses = xy + self._projected(row, ids) - self._projected(before, ids)
                found[row] = self._checked(
                    row, KLT.follow(read_grey(before), read_grey(row), xy, guesses), ids
                )
        return found

    def _checked(self, row: int, xy: np.ndarray, ids: np.ndarray) -> Sightings:
        errors_px = np.linalg.norm(xy - self._projected(row, ids), axis=1)
        return Sightings(xy, ids, errors_px).where((errors_px < MOST_CARRIED_PX) & is_shown(xy, self._size))

    def _projected(self, row: int, ids: np.ndarray) -> np.ndarray:
        camera_from_world = np.linalg.inv(self._world_from_camera[row])
        return self._pinhole.project(transform(camera_from_world, self._saved.arrays["points"][ids]))
