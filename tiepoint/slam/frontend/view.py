"""One frame as the tracker sees it."""

from functools import cached_property

import cv2
import numpy as np

from tiepoint.core.keypoints import to_grey
from tiepoint.core.pixels import sample
from tiepoint.geometry.corners import find_corners, high_pass
from tiepoint.geometry.disparity import RowMatcher
from tiepoint.slam.map import Observations
from tiepoint.slam.sensor import Sensor, depth_tolerance_m

NEAREST_SHARE = 0.15  # A pair's largest disparity, as a share of the image's width.
ENOUGH_CORNERS = 500
FAINT_CONTRAST = 5
_AROUND = np.indices((3, 3)).reshape(2, -1).T * 2 - 2


class View:
    """A BGR image with its depth (0 where unknown), or with a rectified pair's grey right image.

    `offset_px` is what a pair's disparities lack, where its principal points differ. `grey` is what is
    tracked. Whatever is found in it is found only where it is needed.
    """

    def __init__(
        self,
        time_s: float,
        image: np.ndarray,
        depth_m: np.ndarray | None = None,
        right: np.ndarray | None = None,
        offset_px: float = 0,
    ) -> None:
        self.time_s = time_s
        self.image = image
        self.depth_m = depth_m
        self.right = right
        self.left = self.grey = to_grey(image)
        self.static = np.broadcast_to(True, self.grey.shape)
        """A mask of what may be used, once the masker has judged the view."""
        self._offset_px = offset_px

    @property
    def has_range(self) -> bool:
        return self.depth_m is not None or self.right is not None

    def depth_or_zeros(self) -> np.ndarray:
        return np.zeros(self.grey.shape, np.float32) if self.depth_m is None else self.depth_m

    @cached_property
    def high_passed(self) -> np.ndarray:
        """Slightly smoothed too, since in dim light the finest detail is noise."""
        return high_pass(cv2.GaussianBlur(self.grey, (3, 3), 0))

    @cached_property
    def corners(self) -> np.ndarray:
        """The strongest first. In a dim or blurred view, faint ones are better than none."""
        corners = find_corners(self.grey)
        return corners if len(corners) >= ENOUGH_CORNERS else find_corners(self.grey, FAINT_CONTRAST)

    def observe(
        self, sensor: Sensor, ids: np.ndarray, xy: np.ndarray, is_keyframe: bool = False
    ) -> Observations:
        """With their disparities. A pair's cost a search, which is made only for a keyframe."""
        disparities: np.ndarray | float = np.nan
        if self.depth_m is not None and (sensor.has_range or is_keyframe):
            depths_m = self.depths_at(xy)
            disparities = sensor.disparity_at_1m / np.where(depths_m > 0, depths_m, np.nan)
        elif self.right is not None and is_keyframe:
            disparities = self._rows.disparities(xy, 0, NEAREST_SHARE * self.grey.shape[1])
            disparities += self._offset_px + sensor.disparity_offset_px
        return Observations(ids, xy, sensor.measure(xy, disparities))

    def depths_at(self, xy: np.ndarray) -> np.ndarray:
        """0 also on an edge in depth, where a corner may belong to either side."""
        around = sample(self.depth_or_zeros(), (xy[:, None] + _AROUND).reshape(-1, 2)).reshape(
            -1, len(_AROUND)
        )
        around.sort()
        middle = around[:, len(_AROUND) // 2]
        return np.where(around[:, -1] - around[:, 0] < depth_tolerance_m(middle), middle, 0)

    @cached_property
    def _rows(self) -> RowMatcher:
        assert self.right is not None
        return RowMatcher(self.left, self.right)
