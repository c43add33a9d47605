"""A depth camera's keyframes as one coloured point cloud."""

from collections.abc import Iterable

import numpy as np

from tiepoint.core.camera import Camera
from tiepoint.slam.frontend.view import View

SAMPLES_ACROSS = 54
VOXEL_M = 0.02
Cloud = tuple[np.ndarray, np.ndarray]
"""Points (N, 3) and their BGR colours (N, 3)."""


def sample_surfaces(view: View, camera: Camera, static: np.ndarray) -> Cloud:
    """The static pixels of a coarse grid, in the camera's frame."""
    assert view.depth_m is not None
    stride = max(1, view.grey.shape[1] // SAMPLES_ACROSS)
    chosen = static[::stride, ::stride] & (view.depth_m[::stride, ::stride] > 0)
    rows, columns = np.multiply(np.nonzero(chosen), stride)
    points = camera.lift(camera.undistort(np.column_stack([columns, rows])), view.depth_m[rows, columns])
    return points.astype(np.float32), view.image[rows, columns]


def merge_surfaces(clouds: Iterable[Cloud]) -> Cloud:
    """The first point in each small voxel."""
    empty = np.empty((0, 3)), np.empty((0, 3), np.uint8)
    points, colours = map(np.vstack, zip(empty, *clouds, strict=True))
    voxels = np.floor(points / VOXEL_M).astype(np.int64) @ [1, 1 << 21, 1 << 42]
    first = np.unique(voxels, return_index=True)[1]
    return points[first], colours[first]
