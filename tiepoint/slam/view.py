"""One frame as the front ends see it."""

from functools import cached_property

import numpy as np

from tiepoint.core.keypoints import Keypoints, to_grey
from tiepoint.core.pixels import sample
from tiepoint.features import orb
from tiepoint.features.corners import find_corners, high_pass
from tiepoint.slam.sensor import depth_tolerance_m

KEYPOINTS = 1000
_AROUND = np.indices((3, 3)).reshape(2, -1).T * 2 - 2


class View:
    """A BGR image with its depth (0 where unknown), or with a rectified pair's grey right image.

    Whatever is found in it is found only where it is needed.
    """

    def __init__(
        self,
        time_s: float,
        image: np.ndarray,
        depth_m: np.ndarray | None = None,
        right: np.ndarray | None = None,
    ) -> None:
        self.time_s = time_s
        self.image = image
        self.depth_m = depth_m
        self.right = right
        self.grey = to_grey(image)

    @cached_property
    def high_passed(self) -> np.ndarray:
        return high_pass(self.grey)

    @cached_property
    def keypoints(self) -> Keypoints:
        return orb.extractor(KEYPOINTS)(self.grey)

    @cached_property
    def corners(self) -> np.ndarray:
        return find_corners(self.grey)

    def depths_at(self, xy: np.ndarray) -> np.ndarray:
        """0 also on an edge in depth, where a corner may belong to either side."""
        assert self.depth_m is not None
        around = sample(self.depth_m, (xy[:, None] + _AROUND).reshape(-1, 2)).reshape(-1, len(_AROUND))
        around.sort()
        middle = around[:, len(_AROUND) // 2]
        return np.where(around[:, -1] - around[:, 0] < depth_tolerance_m(middle), middle, 0)
