"""Recognise two views that are no stereo pair, since their matches along rows would be nonsense."""

import cv2
import numpy as np

from tiepoint.core.errors import TiepointError, VoidError
from tiepoint.features import orb
from tiepoint.features.matching import match_nearest
from tiepoint.geometry.disparity import equally_exposed
from tiepoint.geometry.klt import Klt

HEALTHY_SHARE = 0.25
MOST_ROW_ERROR_PX = 1.5
NO_DISPARITY_PX = 0.25
CHECKED_POINTS = 150
LEAST_EVIDENCE = 15
EARLY_CHECKS = 4
CHECK_EVERY = 15
LEAST_FLOW_PX = 0.3
LEAST_LAG_FRAMES = 0.4
STRIKES = 3


class MisalignedPairError(TiepointError):
    """One pair's views do not line up. In the middle of a sequence that may pass, as a wiper does."""


def check_alignment(greys: list[np.ndarray], xy: np.ndarray, disparities: np.ndarray) -> None:
    """`disparities` were found at `xy`, or are NaN. Only a poor yield calls for the slower search in 2D."""
    found = np.flatnonzero(np.isfinite(disparities))
    if len(found) < max(HEALTHY_SHARE * len(xy), CHECKED_POINTS / 3):
        first, second = map(orb.extractor(1000), greys)
        pairs, ratios = match_nearest(first.descriptors, second.descriptors)
        offsets = (first.xy[pairs[:, 0]] - second.xy[pairs[:, 1]])[ratios < 0.75]
        _judge(offsets, 2 * MOST_ROW_ERROR_PX)  # ORB's coarse levels are good to a pixel or two.
        if len(offsets) < LEAST_EVIDENCE and min(len(first), len(second)) > 500:
            raise MisalignedPairError("the two views have nothing in common")
    if len(found):
        found = found[:: len(found) // CHECKED_POINTS + 1]
        start = xy[found].astype(np.float32)
        guess = (start - disparities[found, None] * [1, 0]).astype(np.float32)
        offsets = start - Klt(window_px=15, levels=0).follow(greys[0], greys[1], start, guess)
        _judge(offsets[np.isfinite(offsets[:, 0])], MOST_ROW_ERROR_PX)


class SynchronyCheck:
    """Refuses a rectified sequence whose right view is taken earlier or later than its left.

    Two views of one instant share their rows. If the right one is k frames late, each point lies off its
    row by k times the distance that it rose or fell between two left images.
    """

    def __init__(self) -> None:
        self._count = 0
        self._strikes = 0
        self._was_in_step = False
        self._previous: np.ndarray | None = None

    def step(self, left: np.ndarray, right: np.ndarray, is_suspect: bool = False) -> bool:
        """Take each pair's grey images. Returns whether this pair was checked, and looks out of step."""
        self._count += 1
        previous, self._previous = self._previous, left.copy()
        is_due = self._count <= EARLY_CHECKS or self._count % CHECK_EVERY == 0 or self._strikes or is_suspect
        if not is_due or previous is None or previous.shape != left.shape:
            return False
        lag = _lag_frames(previous, left, right)
        if lag is None or abs(lag) <= LEAST_LAG_FRAMES:
            self._was_in_step |= lag is not None
            self._strikes = max(self._strikes - 1, 0)
            return False
        self._strikes += 1
        if self._strikes >= STRIKES:
            raise (TiepointError if self._was_in_step else VoidError)(
                f"the views are out of step: the right one shows {abs(lag):.1f} frames"
                f" {'later' if lag > 0 else 'earlier'} than the left; synchronise them"
            )
        return True


class PairCheck(SynchronyCheck):
    """Also judges the first pair that has texture, for a job that does not match every pair itself."""

    def __init__(self) -> None:
        super().__init__()
        self._is_judged = False

    def step(self, left: np.ndarray, right: np.ndarray, is_suspect: bool = False) -> bool:
        if not self._is_judged and len(xy := _corners(left)) >= LEAST_EVIDENCE:
            self._is_judged = True
            greys = equally_exposed(left, right)
            check_alignment(list(greys), xy, -_flow(*greys, xy)[:, 0])
        return super().step(left, right, is_suspect)


def _judge(offsets: np.ndarray, most_row_error_px: float) -> None:
    """`offsets` (N, 2) lead from the second view's points to the first's."""
    if len(offsets) < LEAST_EVIDENCE:
        return
    disparity_px, row_error_px = np.median(np.abs(offsets), axis=0)
    if row_error_px > most_row_error_px:
        if disparity_px < row_error_px / 4:
            raise MisalignedPairError(
                "this looks like a vertical rig: its views differ up and down, not sideways;"
                " turn both by 90°, so that the cameras stand side by side"
            )
        raise MisalignedPairError(
            f"not rectified, or not taken at the same moment: the views' rows differ by {row_error_px:.1f}"
            " px; a raw pair needs `camera` with its calibration, which `tiepoint calibrate` makes"
        )
    if (offsets[:, 0] < -1.5).mean() > 0.5:
        raise MisalignedPairError("left and right are swapped: things lie further right in the second view")
    if np.quantile(np.abs(offsets[:, 0]), 0.9) < NO_DISPARITY_PX:
        raise MisalignedPairError("the views have no disparity: is the same footage given twice?")


def _lag_frames(previous: np.ndarray, left: np.ndarray, right: np.ndarray) -> float | None:
    """How late the right view is: 0 where motion does not explain its rows, and None if too little moves."""
    xy = _corners(left)
    fall_px = -_flow(left, previous, xy)[:, 1]
    off_row_px = _flow(*equally_exposed(left, right), xy)[:, 1]
    telling = np.isfinite(off_row_px) & (np.abs(fall_px) > LEAST_FLOW_PX)
    if telling.sum() < max(LEAST_EVIDENCE, len(xy) / 5):
        return None
    fall_px = fall_px[telling]
    off_row_px = off_row_px[telling]
    lag = float(np.median(off_row_px / fall_px))
    # A calibration that is a little off shifts all rows alike, which is no evidence.
    spread_px = np.median(np.abs(off_row_px - np.median(off_row_px)))
    return lag if np.median(np.abs(off_row_px - lag * fall_px)) < 0.7 * spread_px else 0.0


def _corners(grey: np.ndarray) -> np.ndarray:
    half = cv2.pyrDown(grey)
    found = cv2.goodFeaturesToTrack(half, CHECKED_POINTS, 0.01, (half.size / CHECKED_POINTS) ** 0.5 / 2)
    return np.empty((0, 2), np.float32) if found is None else 2 * found.reshape(-1, 2)


def _flow(first: np.ndarray, second: np.ndarray, xy: np.ndarray) -> np.ndarray:
    """Each point's displacement (N, 2) by KLT, or NaN where it does not lead back."""
    return Klt(window_px=15, levels=4).there_and_back(first, second, xy, within_px=0.5) - xy
