"""The cameras' places over one floor, and that floor's picture from above."""

from collections.abc import Mapping
from dataclasses import dataclass
from functools import cached_property

import cv2
import numpy as np

from tiepoint.core.camera import Camera
from tiepoint.core.errors import TiepointError
from tiepoint.core.pixels import Size, size_of
from tiepoint.site.placement import Placement, describe_mark, place_camera
from tiepoint.site.settings import Site

SIDE_PX = 1200
MARGIN = 0.45  # Of the marks' extent, around them.
UNSEEN = (10, 7, 5)
GROUND_WEIGHT = 0.5
MOST_GAIN = 1.6
OVER_PLAN = 0.6
SHARPNESS = 3  # The power of a camera's resolution in its weight: where it sees best, it nearly alone shows.


class MarksError(TiepointError):
    """A camera's floor marks do not place it."""

    def __init__(self, camera: str, reason: str) -> None:
        super().__init__(f"the floor marks of {camera}: {reason}")
        self.camera = camera
        self.reason = reason


@dataclass(frozen=True, eq=False)
class Floor:
    """The cameras that are placed so far, and why others cannot be."""

    site: Site
    plan: np.ndarray | None
    placements: Mapping[str, Placement]
    faults: Mapping[str, MarksError]

    def with_cameras(self, sizes: Mapping[str, Size], lenses: Mapping[str, Camera]) -> "Floor":
        """Also place those that have marks, now that their pictures' sizes are known."""
        placements, faults = dict(self.placements), dict(self.faults)
        new = [n for n in sizes if self.site.cameras[n].floor and n not in placements and n not in faults]
        for name in new:
            try:
                placements[name] = _placed(self.site.marks(name), sizes[name], lenses.get(name), placements)
            except TiepointError as error:
                faults[name] = MarksError(name, str(error))
        return Floor(self.site, self.plan, placements, faults) if new else self

    def doubts(self, name: str) -> list[str]:
        """Names the camera's marks that were left out."""
        marks = self.site.marks(name)
        placement = self.placements[name]
        errors_m = placement.errors(marks)[1]
        return [
            f"{describe_mark(marks, row)} contradicts the others by {errors_m[row]:.1f} m, and is left out"
            for row in placement.left_out
        ]

    @cached_property
    def frame(self) -> tuple[np.ndarray, np.ndarray, Size]:
        """The picture from above: its top left corner in metres, its signed extent, and its size.

        Its y axis runs the way that leaves it unmirrored.
        """
        shapes = [*self.site.lines.values(), *self.site.zones.values()]
        points = [mark[2:] for camera in self.site.cameras.values() for mark in camera.floor]
        points += [point for shape in shapes if shape.view is None for point in shape.points]
        if self.plan is None:
            places = np.array(points or [[0, 0], [10, 10]])
            margin = MARGIN * max(np.ptp(places, axis=0).max(), 1)
        else:
            edges = np.array([[0, 0, 1], [*size_of(self.plan), 1]]) - [0.5, 0.5, 0]
            places = np.array([*edges @ self._floor_from_plan.T, *points])
            margin = 0
        extent = (np.ptp(places, axis=0) + margin) * [1, self._y_sign]
        corner = (places.min(axis=0) + places.max(axis=0) - extent) / 2
        width, height = np.rint(np.abs(extent) * SIDE_PX / np.abs(extent).max()).clip(2).astype(int).tolist()
        return corner, extent, (width, height)

    def from_above(self, images: Mapping[str, np.ndarray]) -> np.ndarray:
        """Each spot comes mostly from the camera that sees it in most detail, and lies over the plan."""
        ground = fused = self._ground
        total = np.zeros(ground.shape[:2], np.float32)
        for name, placement in self.placements.items():
            if name in images and size_of(images[name]) == placement.size:
                lookup, weight = self._lookups[name]
                laid = cv2.remap(images[name], *lookup, cv2.INTER_LINEAR, borderMode=cv2.BORDER_REPLICATE)
                laid = _in_colours_of(fused, laid, (total > 1) & (weight > 1))
                fused = cv2.blendLinear(fused, laid, total + GROUND_WEIGHT, weight)
                total += weight
        return fused if self.plan is None else cv2.addWeighted(fused, OVER_PLAN, ground, 1 - OVER_PLAN, 0)

    @cached_property
    def _ground(self) -> np.ndarray:
        corner, extent, size = self.frame
        if self.plan is None:
            return np.full((*size[::-1], 3), UNSEEN, np.uint8)
        picture_from_plan = self._floor_from_plan * (size / extent)[:, None]
        picture_from_plan[:, 2] -= corner * size / extent + 0.5
        # Or a large drawing's thin lines would fall between the samples.
        width = 2 * int(0.5 / picture_from_plan[0, 0]) + 1
        smooth = cv2.blur(self.plan, (width, width))
        return cv2.warpAffine(smooth, picture_from_plan, size, borderValue=UNSEEN)

    @property
    def _y_sign(self) -> int:
        """-1 if y runs up the picture."""
        return -1 if any(placement.is_y_up for placement in self.placements.values()) else 1

    @property
    def _floor_from_plan(self) -> np.ndarray:
        """(2, 3) from the plan's pixels to metres."""
        assert self.plan is not None and self.site.plan
        origin = self.site.plan.origin or [-0.5, -0.5 if self._y_sign > 0 else len(self.plan) - 0.5]
        step_m = self.site.plan.metres_per_px * np.array([1, self._y_sign])
        return np.column_stack([np.diag(step_m), -step_m * origin])

    @cached_property
    def _lookups(self) -> dict[str, tuple[tuple[np.ndarray, np.ndarray], np.ndarray]]:
        """For each camera: its pixel at each spot, and its weight there. A coarse grid will do."""
        corner, extent, size = self.frame
        columns, rows = (max(2, side // 6) for side in size)
        shares = (np.mgrid[:rows, :columns][::-1].transpose(1, 2, 0) + 0.5) / [columns, rows]
        places = (corner + shares * extent).reshape(-1, 2)
        cell_m2 = np.abs(extent).prod() / (rows * columns)
        lookups = {}
        for name, placement in self.placements.items():
            xy, is_seen = placement.seen(places)
            grid = xy.reshape(rows, columns, 2)
            # Along the line of sight, where a low camera sees least.
            jacobians = np.stack(np.gradient(grid, axis=(0, 1)), axis=-1)
            px_per_m = np.linalg.svd(jacobians, compute_uv=False)[..., 1] / np.sqrt(cell_m2)
            inside = cv2.distanceTransform(is_seen.reshape(rows, columns).view(np.uint8), cv2.DIST_L2, 3)
            feather = (cv2.blur(inside, (3, 3)) / 8 - 0.12).clip(0, 1) ** 4
            weight = (1 + px_per_m.clip(0, 1e3)) ** SHARPNESS * feather
            lookup = cv2.convertMaps(cv2.resize(grid.astype(np.float32), size), None, cv2.CV_16SC2)
            lookups[name] = lookup, cv2.resize(weight.astype(np.float32), size)
        return lookups


def _in_colours_of(reference: np.ndarray, image: np.ndarray, is_shared: np.ndarray) -> np.ndarray:
    """Cameras differ in exposure and white balance."""
    if not is_shared.any():
        return image
    wanted, own = (np.add(cv2.mean(each, is_shared.view(np.uint8))[:3], 1) for each in (reference, image))
    return cv2.transform(image, np.diag((wanted / own).clip(1 / MOST_GAIN, MOST_GAIN)))


def _placed(marks: np.ndarray, size: Size, lens: Camera | None, others: Mapping[str, Placement]) -> Placement:
    placement = place_camera(marks, size, lens.fitted(size, "its calibration") if lens else None)
    for other, placed in others.items():
        if placed.is_y_up != placement.is_y_up:
            raise TiepointError(f"they mirror those of {other}; are x and y swapped in one of the two?")
    return placement
