"""A frame at the reduced size at which motion is judged, and its geometry against other frames."""

from dataclasses import dataclass
from functools import cached_property

import cv2
import numpy as np

from tiepoint.geometry.camera import Camera
from tiepoint.geometry.homography import Size

WIDTH = 320


@dataclass(frozen=True)
class Small:
    """`depth_m` is 0 where unknown. `filled_m` takes the nearest known depth there, from `gap_px` away."""

    grey: np.ndarray
    depth_m: np.ndarray
    filled_m: np.ndarray
    gap_px: np.ndarray
    nearest: np.ndarray
    """For each pixel, the flat index of the nearest one with a depth."""

    @cached_property
    def smooth(self) -> np.ndarray:
        return cv2.GaussianBlur(self.grey.astype(np.float32), (0, 0), 1.0)


class Reducer:
    """Makes `Small` frames of one camera. They are not undistorted, so masks fit the original image."""

    def __init__(self, camera: Camera, size: Size) -> None:
        self.scale = min(1.0, WIDTH / size[0])
        self.size: Size = round(size[0] * self.scale), round(size[1] * self.scale)
        self.grid = np.indices(self.size[::-1], np.float32)[::-1].transpose(1, 2, 0).copy()
        ideal = camera.undistort((self.grid.reshape(-1, 2) + 0.5) / self.scale - 0.5)
        self.rays = camera.lift(ideal, np.ones(len(ideal))).reshape(*self.size[::-1], 3).astype(np.float32)
        self._camera = camera

    def reduce(self, grey: np.ndarray, depth_m: np.ndarray) -> Small:
        depth_m = cv2.resize(depth_m.astype(np.float32), self.size, interpolation=cv2.INTER_NEAREST_EXACT)
        gap_px, labels = cv2.distanceTransformWithLabels(
            (depth_m <= 0).view(np.uint8), cv2.DIST_L2, 3, labelType=cv2.DIST_LABEL_PIXEL
        )
        known = np.flatnonzero(depth_m > 0)  # Labels count these pixels in the same order, from 1.
        nearest = known[labels - 1] if len(known) else np.zeros(depth_m.shape, int)
        filled_m = depth_m.ravel()[nearest] if len(known) else np.full(depth_m.shape, 2, np.float32)
        return Small(
            cv2.resize(grey, self.size, interpolation=cv2.INTER_AREA), depth_m, filled_m, gap_px, nearest
        )

    def carry(self, frame: Small, other_from_camera: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """If nothing moved: each pixel's place (H, W, 2) and depth in another camera's image."""
        points = cv2.transform(self.rays * frame.filled_m[..., None], other_from_camera[:3])
        return (self._camera.project(points) + np.float32(0.5)) * np.float32(self.scale) - np.float32(
            0.5
        ), points[..., 2]


def look_up(image: np.ndarray, where: np.ndarray, exact: bool = False) -> np.ndarray:
    """The image's values at positions (H, W, 2); 0 outside it."""
    return cv2.remap(image, where, None, cv2.INTER_LINEAR if exact else cv2.INTER_NEAREST)


def grow(mask: np.ndarray, radius: int) -> np.ndarray:
    return cv2.dilate(mask.view(np.uint8), _disc(radius)).view(bool)


def without_specks(mask: np.ndarray, radius: int, least_area: int) -> np.ndarray:
    opened = cv2.morphologyEx(mask.view(np.uint8), cv2.MORPH_OPEN, _disc(radius))
    _, labels, stats, _ = cv2.connectedComponentsWithStats(opened)
    return (stats[:, cv2.CC_STAT_AREA] >= least_area)[labels] & opened.view(bool)


def depth_tolerance_m(depth_m: np.ndarray) -> np.ndarray:
    """A depth camera's error grows with the square of the distance."""
    return 0.05 + 0.015 * depth_m**2


def _disc(radius: int) -> np.ndarray:
    return cv2.getStructuringElement(cv2.MORPH_ELLIPSE, (2 * radius + 1, 2 * radius + 1))
