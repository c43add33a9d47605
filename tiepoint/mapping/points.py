"""Choose corners, and follow them from one image to another to a fraction of a pixel."""

import cv2
import numpy as np

from tiepoint.geometry.homography import project, size_of

CORNER_CONTRAST = 9
BORDER_PX = 8
MOST_PATCH_ERROR = 12.0
_STOP = (cv2.TERM_CRITERIA_COUNT | cv2.TERM_CRITERIA_EPS, 20, 0.02)


def level(grey: np.ndarray) -> np.ndarray:
    """The image less its local mean, so that patches still match after the exposure has changed."""
    return cv2.addWeighted(grey, 1, cv2.blur(grey, (31, 31)), -1, 128)


def spread_corners(grey: np.ndarray, allowed: np.ndarray, cell_px: int) -> np.ndarray:
    """The strongest corner (N, 2) in each cell of a grid, where the mask allows one."""
    found = cv2.FastFeatureDetector_create(CORNER_CONTRAST).detect(
        cv2.GaussianBlur(grey, (3, 3), 0), allowed.view(np.uint8)
    )
    rows = np.array([(*corner.pt, corner.response) for corner in found], np.float32).reshape(-1, 3)
    xy = rows[np.argsort(-rows[:, 2], kind="stable"), :2]
    xy = xy[in_view(xy, grey)]
    return xy[np.unique(cells(xy, cell_px), return_index=True)[1]]


def cells(xy: np.ndarray, cell_px: int) -> np.ndarray:
    return (xy // cell_px).astype(int) @ [1, 1 << 16]


def in_view(xy: np.ndarray, image: np.ndarray) -> np.ndarray:
    return np.all((xy >= BORDER_PX) & (xy < np.array(size_of(image)) - BORDER_PX), axis=1)


def follow(
    old: np.ndarray, new: np.ndarray, old_xy: np.ndarray, guess_xy: np.ndarray, levels: int
) -> tuple[np.ndarray, np.ndarray]:
    """Where points went, by Lucas-Kanade from a guess, and which of them were found.

    The old image is first warped as the guesses say, so a turn or a zoom does not drag the points.
    """
    new_from_old = cv2.findHomography(old_xy, guess_xy)[0] if len(old_xy) >= 8 else None
    if new_from_old is None:
        return guess_xy, np.zeros(len(old_xy), bool)
    warped = cv2.warpPerspective(old, new_from_old, size_of(new), borderValue=128)
    start = project(new_from_old, old_xy).astype(np.float32)
    xy, found, errors = cv2.calcOpticalFlowPyrLK(
        warped,
        new,
        start,
        guess_xy.astype(np.float32),
        winSize=(17, 17),
        maxLevel=levels,
        criteria=_STOP,
        flags=cv2.OPTFLOW_USE_INITIAL_FLOW,
    )
    xy = xy.reshape(-1, 2)
    return xy, (found.ravel() > 0) & (errors.ravel() < MOST_PATCH_ERROR) & in_view(xy, new)
