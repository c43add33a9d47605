"""A depth camera's keyframes as one coloured point cloud."""

from collections.abc import Iterable, Mapping

import numpy as np

from tiepoint.core.camera import Camera
from tiepoint.core.poses import transform
from tiepoint.slam.frontend.view import View
from tiepoint.slam.map import Keyframe

SAMPLES_ACROSS = 54
VOXEL_M = 0.02
Cloud = tuple[np.ndarray, np.ndarray]
"""Points (N, 3) and their BGR colours (N, 3)."""


class Surfaces:
    """`saved` are a saved map's arrays. Its surfaces stay, or its landmarks if it has none."""

    def __init__(self, saved: Mapping[str, np.ndarray] | None) -> None:
        self._own: dict[int, tuple[Keyframe, Cloud]] = {}  # A keyframe takes the place of a freed one.
        self._has_saved = saved is not None and "surface_points" in saved
        prefix = "surface_" if self._has_saved else ""
        self._earlier = [(saved[f"{prefix}points"], saved[f"{prefix}colours"])] if saved else []

    def add(self, keyframe: Keyframe, view: View, camera: Camera) -> None:
        if view.depth_m is not None:
            self._own[keyframe.number] = keyframe, _sampled(view, camera)

    def merged(self, keyframes: list[Keyframe]) -> Cloud | None:
        """In the world. None if no depth was seen."""
        wanted = set(keyframes)
        clouds = [
            (transform(keyframe.world_from_camera, points), colours)
            for keyframe, (points, colours) in self._own.values()
            if keyframe in wanted
        ]
        return _merged([*self._earlier, *clouds]) if clouds or self._has_saved else None


def _sampled(view: View, camera: Camera) -> Cloud:
    """The static pixels of a coarse grid, in the camera's frame."""
    assert view.depth_m is not None
    stride = max(1, view.grey.shape[1] // SAMPLES_ACROSS)
    chosen = view.static[::stride, ::stride] & (view.depth_m[::stride, ::stride] > 0)
    rows, columns = np.multiply(np.nonzero(chosen), stride)
    points = camera.lift(camera.undistort(np.column_stack([columns, rows])), view.depth_m[rows, columns])
    return points.astype(np.float32), view.image[rows, columns]


def _merged(clouds: Iterable[Cloud]) -> Cloud:
    """The first point in each small voxel."""
    empty = np.empty((0, 3)), np.empty((0, 3), np.uint8)
    points, colours = map(np.vstack, zip(empty, *clouds, strict=True))
    voxels = np.floor(points / VOXEL_M).astype(np.int64) @ [1, 1 << 21, 1 << 42]
    first = np.unique(voxels, return_index=True)[1]
    return points[first], colours[first]
