"""Follow corners from frame to frame."""

import cv2
import numpy as np

from tiepoint.features.corners import cell_side_px, cells, find_corners, in_view, one_per_cell

WINDOW = (9, 9)
ROUND_TRIP_PX = 0.6
_STOP = (cv2.TERM_CRITERIA_COUNT | cv2.TERM_CRITERIA_EPS, 15, 0.02)


def flow(old: np.ndarray, new: np.ndarray, xy: np.ndarray, guess: np.ndarray, levels: int) -> np.ndarray:
    """Where points (N, 2) went, by Lucas-Kanade; NaN for those that do not lead back to where they were."""
    went = np.full(xy.shape, np.nan, np.float32)
    rows = np.flatnonzero(in_view(guess, new))
    if len(rows):
        there = _lucas_kanade(old, new, xy[rows], guess[rows], levels)
        back = _lucas_kanade(new, old, np.nan_to_num(there), xy[rows], 1)
        sound = (np.linalg.norm(back - xy[rows], axis=1) < ROUND_TRIP_PX) & in_view(there, new)
        went[rows[sound]] = there[sound]
    return went


def fresh_corners(grey: np.ndarray, taken: np.ndarray, count: int) -> np.ndarray:
    """A corner for each of about `count` cells that has one, and none of the points `taken`."""
    cell_px = cell_side_px(grey, count)
    corners = one_per_cell(find_corners(grey), cell_px)
    return corners[~np.isin(cells(corners, cell_px), cells(taken, cell_px))]


def _lucas_kanade(
    old: np.ndarray, new: np.ndarray, xy: np.ndarray, guess: np.ndarray, levels: int
) -> np.ndarray:
    went, found, _ = cv2.calcOpticalFlowPyrLK(
        old,
        new,
        xy.astype(np.float32),
        guess.astype(np.float32),
        winSize=WINDOW,
        maxLevel=levels,
        criteria=_STOP,
        flags=cv2.OPTFLOW_USE_INITIAL_FLOW,
    )
    return np.where(found.reshape(-1, 1), went.reshape(-1, 2), np.nan)
