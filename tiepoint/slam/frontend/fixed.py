"""What travels with the camera, and so tells nothing of its motion."""

import cv2
import numpy as np

from tiepoint.core.pixels import size_of
from tiepoint.core.poses import relative, view_change_rad
from tiepoint.slam.map import Keyframe

BLOCK_PX = 16
LEAST_MOTION_RAD = 0.02
LEAST_ENERGY = 8.0  # Of a block's fine detail, in squared grey levels.
UNCHANGED_SHARE = 0.15  # Of that energy.
LEAST_CHANGED_SHARE = 1 / 3
LEAST_KEYFRAMES = 2
DOT_CONTRAST = 20
LEAST_DOT_SHARE = 1 / 1000  # Of the pixels.
_DOT = np.ones((5, 5), np.uint8)


class FixedParts:
    """A bonnet, a burnt-in clock or dirt: detail that stays as it is while the rest of the view changes.

    `free` is a mask of the rest, or None while nothing is known to be fixed.
    """

    def __init__(self) -> None:
        self.free: np.ndarray | None = None
        self._keyframe: Keyframe | None = None
        self._detail = self._counts = np.zeros((1, 1), np.int32)

    def add(self, keyframe: Keyframe, grey: np.ndarray) -> None:
        if self._keyframe and not keyframe.is_anchor:
            step = relative(self._keyframe.world_from_camera, keyframe.world_from_camera)
            if view_change_rad(step, keyframe.depth) < LEAST_MOTION_RAD:
                return
        detail = cv2.subtract(grey, cv2.blur(grey, (5, 5)), dtype=cv2.CV_16S).astype(np.float32)
        if self._keyframe:
            energy = _by_block(detail * detail)
            is_textured = energy > LEAST_ENERGY
            is_unchanged = _by_block(np.square(detail - self._detail)) < UNCHANGED_SHARE * energy
            if (is_textured & ~is_unchanged).sum() > LEAST_CHANGED_SHARE * is_textured.sum():
                self._counts = np.where(is_textured & is_unchanged, self._counts + 1, 0)
                fixed = cv2.dilate(
                    (self._counts >= LEAST_KEYFRAMES).view(np.uint8), np.ones((3, 3), np.uint8)
                )
                self.free = (
                    cv2.resize(fixed, size_of(grey), interpolation=cv2.INTER_NEAREST) == 0
                    if fixed.any()
                    else None
                )
        self._keyframe = keyframe
        self._detail = detail


def has_dots(grey: np.ndarray) -> bool:
    """Whether a projector lights the scene: bright specks abound, and dark ones do not."""
    bright, dark = (_count_specks(image) for image in (grey, ~grey))
    return bright > max(LEAST_DOT_SHARE * grey.size, 5 * dark)


def without_dots(grey: np.ndarray) -> np.ndarray:
    return cv2.GaussianBlur(cv2.morphologyEx(grey, cv2.MORPH_OPEN, _DOT), (0, 0), 1)


def _count_specks(grey: np.ndarray) -> int:
    """Peaks that stand well above the whole of a ring around them."""
    ring = np.pad(np.zeros((5, 5), np.uint8), 1, constant_values=1)
    is_peak = grey == cv2.dilate(grey, _DOT)
    return int(np.count_nonzero(is_peak & (cv2.subtract(grey, cv2.dilate(grey, ring)) > DOT_CONTRAST)))


def _by_block(values: np.ndarray) -> np.ndarray:
    rows, columns = (max(side // BLOCK_PX, 1) for side in values.shape)
    return cv2.resize(
        values[: rows * BLOCK_PX, : columns * BLOCK_PX], (columns, rows), interpolation=cv2.INTER_AREA
    )
