"""Recognise a pair that is swapped or not rectified, whose matches along rows would be nonsense."""

import cv2
import numpy as np

from tiepoint.core.errors import TiepointError
from tiepoint.features import orb
from tiepoint.features.matching import match_nearest

HEALTHY_SHARE = 0.25
MOST_ROW_ERROR_PX = 1.5
CHECKED = 150
LEAST_EVIDENCE = 15


class MisalignedPairError(TiepointError):
    """One pair's views do not line up. In the middle of a sequence that may pass, as a wiper does."""


class PairCheck:
    """Refuses a rectified stereo sequence whose views are swapped, not rectified, or the same."""

    def __init__(self) -> None:
        self._has_begun = False

    def step(self, left: np.ndarray, right: np.ndarray) -> None:
        """Take each pair's grey images."""
        if not self._has_begun:
            self._has_begun = True
            check_alignment([left, right], np.empty((0, 2)), np.empty(0))


def check_alignment(greys: list[np.ndarray], xy: np.ndarray, disparities: np.ndarray) -> None:
    """`disparities` were found at `xy`, or are NaN. Only a poor yield calls for the slower search in 2D."""
    found = np.flatnonzero(np.isfinite(disparities))
    if len(found) < max(HEALTHY_SHARE * len(xy), CHECKED / 3):
        first, second = map(orb.extractor(1000), greys)
        pairs, ratios = match_nearest(first.descriptors, second.descriptors)
        offsets = (first.xy[pairs[:, 0]] - second.xy[pairs[:, 1]])[ratios < 0.75]
        _judge(offsets, 2 * MOST_ROW_ERROR_PX)  # ORB's coarse levels are good to a pixel or two.
        if len(offsets) < LEAST_EVIDENCE and min(len(first), len(second)) > 500:
            raise MisalignedPairError("the two views have nothing in common")
    if len(found):
        found = found[:: len(found) // CHECKED + 1]
        start = xy[found].astype(np.float32)
        guess = (start - disparities[found, None] * [1, 0]).astype(np.float32)
        end, is_found, _ = cv2.calcOpticalFlowPyrLK(
            *greys, start, guess, winSize=(15, 15), maxLevel=0, flags=cv2.OPTFLOW_USE_INITIAL_FLOW
        )
        _judge((start - end.reshape(-1, 2))[is_found.ravel() > 0], MOST_ROW_ERROR_PX)


def _judge(offsets: np.ndarray, most_row_error_px: float) -> None:
    if len(offsets) < LEAST_EVIDENCE:
        return
    row_error_px = np.median(np.abs(offsets[:, 1]))
    if row_error_px > most_row_error_px:
        raise MisalignedPairError(
            f"not rectified: the views' rows differ by {row_error_px:.1f} px;"
            " give --camera with this pair's calibration, which `tiepoint calibrate` makes"
        )
    if (offsets[:, 0] < -1.5).mean() > 0.5:
        raise MisalignedPairError("left and right are swapped: things lie further right in the second view")
