"""A calibrated stereo pair, and its rectification."""

from functools import cached_property

import cv2
import numpy as np

from tiepoint.core.camera import Camera
from tiepoint.core.errors import TiepointError
from tiepoint.core.pixels import Size


class Rectifier:
    """Both views as `camera` would see them, on common rows. A pair that is so already is left alone.

    A point's depth is `camera.fx * baseline_m / (disparity + offset_px)`.
    """

    def __init__(self, pair: Camera, size: Size, source: object) -> None:
        pair = pair.fitted(size, source)
        left = pair.model_copy(update={"right": None})
        right = pair.right
        if right is None or right.translation_m is None:
            raise TiepointError(f"{source}: has two cameras, but its calibration is for one")
        rotation = right.rotation or (0, 0, 0)
        right_from_left = cv2.Rodrigues(np.array(rotation, float))[0]
        across = -right_from_left.T @ right.translation_m
        self.baseline_m = float(np.linalg.norm(across))
        self._raw = left, right
        self.is_rectified = (
            not any(any(each.distortion) or each.fisheye for each in self._raw)
            and not any((*rotation, *right.translation_m[1:]))
            and (left.fx, left.fy, left.cy) == (right.fx, right.fy, right.cy)
        )
        self.camera = left
        self.offset_px = right.cx - left.cx
        self.left_from_rectified = np.eye(3)
        if self.is_rectified:
            return
        down = np.cross(right_from_left[2] + [0, 0, 1], across)
        axes = np.array([across, down, np.cross(across, down)]).T
        self.left_from_rectified = axes / np.linalg.norm(axes, axis=0)
        self._raw_from_rectified = self.left_from_rectified, right_from_left @ self.left_from_rectified
        self.camera = Camera(fx=left.fx, fy=left.fx, cx=(size[0] - 1) / 2, cy=(size[1] - 1) / 2)
        self.offset_px = 0.0
        grid = np.indices(size[::-1])[::-1].reshape(2, -1).T
        self._maps = [self.to_raw(grid, view).reshape(*size[::-1], 2).astype(np.float32) for view in (0, 1)]

    def rectify(self, image: np.ndarray, view: int) -> np.ndarray:
        """View 0 is the left, and 1 the right."""
        return image if self.is_rectified else cv2.remap(image, self._maps[view], None, cv2.INTER_LINEAR)

    def to_raw(self, xy: np.ndarray, view: int) -> np.ndarray:
        if self.is_rectified:
            return xy
        rays = self.camera.lift(xy, np.ones(len(xy)))
        return self._raw[view].project(rays @ self._raw_from_rectified[view].T)

    def from_raw(self, xy: np.ndarray, view: int) -> np.ndarray:
        if self.is_rectified:
            return xy
        return self.camera.project(self._raw[view].bearings(xy) @ self._raw_from_rectified[view])

    def unrectify(self, values: np.ndarray) -> np.ndarray:
        """A map over the rectified left view, at the raw one's pixels. It is 0 where that sees more."""
        return (
            values if self.is_rectified else cv2.remap(values, self._from_raw_left, None, cv2.INTER_NEAREST)
        )

    @cached_property
    def _from_raw_left(self) -> np.ndarray:
        shape = self._maps[0].shape
        return (
            self.from_raw(np.indices(shape[:2])[::-1].reshape(2, -1).T, 0).reshape(shape).astype(np.float32)
        )

    def depths_m(self, disparities: np.ndarray) -> np.ndarray:
        """NaN where there is no disparity, or the point lies at or past infinity."""
        shifted = disparities + self.offset_px
        return self.camera.fx * self.baseline_m / np.where(shifted > 0, shifted, np.nan)
