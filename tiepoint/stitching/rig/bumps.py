"""Notice that a fixed camera has been moved, and put its picture back in place."""

import cv2
import numpy as np

from tiepoint.core.bit_depth import eight_bit
from tiepoint.core.keypoints import to_grey
from tiepoint.core.pixels import size_of
from tiepoint.geometry.corners import find_corners, high_pass, one_per_cell
from tiepoint.geometry.homography import project, shift
from tiepoint.geometry.klt import Klt

WIDTH = 480
EVERY_S = 1.0
LEAST_SHIFT_PX = 1.2
LEAST_CORNERS = 20
PATIENCE = 2


class BumpWatch:
    """`state` is "ok", "realigned", or "moved" where the view is no longer recognised."""

    def __init__(self) -> None:
        self.state = "ok"
        self._reference: tuple[np.ndarray, np.ndarray] | None = None
        self._now_from_then = np.eye(3)
        self._checked_at_s = -np.inf
        self._strikes = 0

    def check(self, time_s: float, image: np.ndarray) -> None:
        if time_s - self._checked_at_s >= EVERY_S or self._strikes == 1:
            self._checked_at_s = time_s
            scale = min(1, WIDTH / image.shape[1])
            grey = eight_bit(to_grey(image))
            self._check(cv2.resize(grey, None, fx=scale, fy=scale, interpolation=cv2.INTER_AREA))

    def steady(self, image: np.ndarray) -> np.ndarray:
        """The image as the camera would have taken it from its first position."""
        if self.state != "realigned":
            return image
        scale = min(1, WIDTH / image.shape[1])
        small_from_full = shift(-0.5, -0.5) @ np.diag([scale, scale, 1]) @ shift(0.5, 0.5)
        homography = np.linalg.inv(small_from_full) @ self._now_from_then @ small_from_full
        return cv2.warpPerspective(
            image, homography, size_of(image), flags=cv2.INTER_LINEAR | cv2.WARP_INVERSE_MAP
        )

    def _check(self, grey: np.ndarray) -> None:
        if self._reference is None:
            corners = one_per_cell(find_corners(grey), WIDTH // 16)
            self._reference = (high_pass(grey), corners) if len(corners) >= 2 * LEAST_CORNERS else None
            return
        then, corners = self._reference
        found = Klt(window_px=15, levels=4).follow(then, high_pass(grey), corners)
        is_found = np.isfinite(found[:, 0])
        homography = None
        if is_found.sum() >= LEAST_CORNERS:
            homography, agree = cv2.findHomography(
                corners[is_found], found[is_found], cv2.RANSAC, 1.0, maxIters=300
            )
        if homography is None or agree.sum() < max(LEAST_CORNERS, len(corners) / 4):
            state = "moved"
            homography = self._now_from_then
        else:
            state = "realigned" if _apart_px(homography, np.eye(3), corners) > LEAST_SHIFT_PX else "ok"
        has_changed = (
            state != self.state or _apart_px(homography, self._now_from_then, corners) > LEAST_SHIFT_PX
        )
        self._strikes = self._strikes + 1 if has_changed else 0
        if self._strikes >= PATIENCE + 3 * (state == "moved"):  # Someone may just be standing in the way.
            self.state = state
            self._now_from_then = homography
            self._strikes = 0


def _apart_px(first: np.ndarray, second: np.ndarray, xy: np.ndarray) -> float:
    return float(np.median(np.linalg.norm(project(first, xy) - project(second, xy), axis=1)))
