"""Find ghosts: the places where overlapping views show different things."""

from collections.abc import Sequence
from itertools import combinations

import cv2
import numpy as np

from tiepoint.core.pixels import disc
from tiepoint.stitching.settings import GhostSettings

BLUR_PX = 1.5
JOIN_PX = 7
MARGIN_PX = 4


def find_ghosts(
    views: Sequence[np.ndarray], masks: Sequence[np.ndarray], settings: GhostSettings
) -> np.ndarray:
    """A mask on the canvas, from the warped views and the masks of what each covers."""
    disputed = np.zeros(masks[0].shape, np.uint8)
    for a, b in combinations(range(len(views)), 2):
        shared = (masks[a] & masks[b]).view(np.uint8)
        x, y, width, height = cv2.boundingRect(shared)
        if width:
            area = np.s_[y : y + height, x : x + width]
            differences = _differences(views[a][area], views[b][area], shared[area], settings.tolerance_px)
            disputed[area] |= (differences > settings.threshold) & shared[area]

    _, labels, stats, _ = cv2.connectedComponentsWithStats(
        cv2.morphologyEx(disputed, cv2.MORPH_CLOSE, disc(JOIN_PX))
    )
    is_ghost = stats[:, cv2.CC_STAT_AREA] >= settings.least_area_px
    is_ghost[0] = False
    return cv2.dilate(is_ghost[labels].view(np.uint8), disc(MARGIN_PX)).view(bool) & np.any(masks, axis=0)


def _differences(first: np.ndarray, second: np.ndarray, shared: np.ndarray, tolerance_px: int) -> np.ndarray:
    """How far each view's colour lies outside the range that the other has nearby, exposure aside."""
    first, second = (
        cv2.GaussianBlur(view.astype(np.float32), (0, 0), BLUR_PX) for view in _level(first, second, shared)
    )
    nearby = disc(tolerance_px)
    outside = [
        np.maximum(own - cv2.dilate(other, nearby), cv2.erode(other, nearby) - own)
        for own, other in ((first, second), (second, first))
    ]
    blue, green, red = cv2.split(np.maximum(*outside))
    return np.maximum(np.maximum(blue, green), red)


def _level(first: np.ndarray, second: np.ndarray, shared: np.ndarray) -> list[np.ndarray]:
    """Both views at the brighter one's tones, so that highlights which it clips are clipped in both."""
    levelled = []
    histograms = [
        np.array([cv2.calcHist([view], [channel], shared, [256], [0, 256]).ravel() for channel in range(3)])
        for view in (first, second)
    ]
    for view, own, other in zip((first, second), histograms, histograms[::-1], strict=True):
        # Each level goes to the brighter of itself and the other view's level of the same rank.
        ranks = own.cumsum(axis=1) - own / 2
        matched = np.array([np.searchsorted(*pair) for pair in zip(other.cumsum(axis=1), ranks, strict=True)])
        levelled.append(
            cv2.LUT(view, np.maximum(matched, np.arange(256)).clip(0, 255).T[None].astype(np.uint8))
        )
    return levelled
