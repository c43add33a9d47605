"""Turn a frame with depth, or a pair, into a small pinhole view with a depth for each pixel."""

from typing import NamedTuple

import cv2
import numpy as np

from tiepoint.core.camera import Camera
from tiepoint.core.errors import TiepointError
from tiepoint.core.frame import Frame
from tiepoint.core.keypoints import to_grey
from tiepoint.core.poses import rigid
from tiepoint.geometry.dense_stereo import dense_disparity
from tiepoint.geometry.rectification import Rectifier

FOCAL_PX = 260.0  # At most. A voxel at the usual depth is then three pixels wide.
NEAREST_SHARE = 0.3  # A pair's largest disparity, as a share of the image's width.
DISPARITY_NOISE_PX = 0.3
DEPTH_NOISE_AT_1M = 0.0025  # A structured-light camera's. It grows with the square of the depth.
MOVING_MARGIN_PX = 3


class DepthView(NamedTuple):
    """`depth_m` is 0 where it is unknown, or of something that moves."""

    image: np.ndarray
    depth_m: np.ndarray


class DepthViewer:
    """The first frame decides on the sensor.

    Attributes:
        pinhole: The views' camera.
        camera_from_view: (4, 4), which turns a pair's views as their rectification does.
        noise_at_1m: The depth's standard deviation there.
    """

    def __init__(self, camera: Camera, first: Frame, disparity_offset_px: float) -> None:
        if first.depth_m is None and len(first.images) < 2:
            raise TiepointError("a dense map needs depth or a second camera")
        self._size = first.size
        self._offset_px = disparity_offset_px
        self._pair = Rectifier(camera, first.size, "the footage") if first.depth_m is None else None
        lens = self._pair.camera if self._pair else camera.fitted(first.size, "the footage")
        scale = min(1, FOCAL_PX / lens.fx)
        width, height = round(first.size[0] * scale), round(first.size[1] * scale)
        self.pinhole = Camera(
            fx=lens.fx * scale,
            fy=lens.fy * scale,
            cx=(lens.cx + 0.5) * scale - 0.5,
            cy=(lens.cy + 0.5) * scale - 0.5,
        )
        grid = np.indices((height, width))[::-1].reshape(2, -1).T
        self._lookup = (
            lens.project(self.pinhole.lift(grid, np.ones(len(grid))))
            .reshape(height, width, 2)
            .astype(np.float32)
        )
        self.camera_from_view = rigid(
            self._pair.left_from_rectified if self._pair else np.eye(3), np.zeros(3)
        )
        self.noise_at_1m = (
            DISPARITY_NOISE_PX / (lens.fx * self._pair.baseline_m) if self._pair else DEPTH_NOISE_AT_1M
        )

    def view(self, frame: Frame, moving: np.ndarray | None) -> DepthView:
        frame.require_size(self._size)
        image = frame.image
        mask = (
            np.zeros(image.shape[:2], np.uint8) if moving is None else np.asarray(moving, bool).view(np.uint8)
        )
        if self._pair:
            image, mask = self._pair.rectify(image, 0), self._pair.rectify(mask, 0)
            right = self._pair.rectify(to_grey(frame.views[1]), 1)
            disparity = self._small(
                dense_disparity(to_grey(image), right, round(NEAREST_SHARE * self._size[0]))
            )
            depth_m = np.nan_to_num(self._pair.depths_m(disparity + self._offset_px)) * (disparity > 0)
        else:
            depth_m = self._small(frame.depth_or_zeros())
        margin = np.ones((2 * MOVING_MARGIN_PX + 1,) * 2, np.uint8)
        is_still = cv2.dilate(self._small(mask), margin) == 0
        image = cv2.remap(image, self._lookup, None, cv2.INTER_LINEAR, borderMode=cv2.BORDER_REPLICATE)
        return DepthView(image, (depth_m * is_still).astype(np.float32))

    def _small(self, values: np.ndarray) -> np.ndarray:
        return cv2.remap(values, self._lookup, None, cv2.INTER_NEAREST)
