"""A depth sensor's image as a colour camera beside it would see it."""

import numpy as np

from tiepoint.core.camera import Camera
from tiepoint.core.pixels import Size
from tiepoint.runtime.compiled import compiled


class DepthRegistration:
    """Each measurement covers its footprint in the colour image, where the nearest hides the others."""

    def __init__(
        self, sensor: Camera, sensor_size: Size, colour: Camera, size: Size, colour_from_sensor: np.ndarray
    ) -> None:
        pixels = np.indices(sensor_size[::-1])[::-1].reshape(2, -1).T
        rays = sensor.lift(sensor.undistort(pixels), np.ones(len(pixels)))
        self._rays = (rays @ colour_from_sensor[:3, :3].T).astype(np.float32)
        self._shift_m = colour_from_sensor[:3, 3].astype(np.float32)
        self._footprint_px = int(np.ceil(max(colour.fx / sensor.fx, colour.fy / sensor.fy) - 1e-3))
        self._colour = colour
        self._size = size

    def __call__(self, depth_m: np.ndarray) -> np.ndarray:
        points = _lifted(self._rays, depth_m.ravel(), self._shift_m)
        return _nearest(self._colour.project(points), points, self._footprint_px, *self._size)


@compiled()
def _lifted(rays: np.ndarray, depths_m: np.ndarray, shift_m: np.ndarray) -> np.ndarray:
    """The known depths as points (N, 3): ray * depth + shift."""
    points = np.empty_like(rays)
    count = 0
    for pixel, depth_m in enumerate(depths_m):
        if 0 < depth_m < np.inf:
            for axis in range(3):
                points[count, axis] = rays[pixel, axis] * depth_m + shift_m[axis]
            count += 1
    return points[:count]


@compiled()
def _nearest(xy: np.ndarray, points: np.ndarray, side: int, width: int, height: int) -> np.ndarray:
    """A z-buffer of squares around the pixels `xy`, with 0 where none falls."""
    depth_m = np.zeros((height, width), np.float32)
    for point in range(len(xy)):
        left = round(xy[point, 0] - (side - 1) / 2)
        top = round(xy[point, 1] - (side - 1) / 2)
        for row in range(max(top, 0), min(top + side, height)):
            for column in range(max(left, 0), min(left + side, width)):
                if depth_m[row, column] == 0 or points[point, 2] < depth_m[row, column]:
                    depth_m[row, column] = points[point, 2]
    return depth_m
