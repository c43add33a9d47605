"""Choose corners, and track them from one image to another to a fraction of a pixel."""

import cv2
import numpy as np

from tiepoint.core.homography import project, size_of

CORNER_CONTRAST = 9
BORDER_PX = 8
LEAST_CELL_PX = 6
MOST_PATCH_ERROR = 12.0
LEAST_STRETCH = 0.02
_STOP = (cv2.TERM_CRITERIA_COUNT | cv2.TERM_CRITERIA_EPS, 12, 0.03)


def high_pass(grey: np.ndarray) -> np.ndarray:
    """The image less its local mean, so that patches still match after the exposure has changed."""
    return cv2.addWeighted(grey, 1, cv2.blur(grey, (31, 31)), -1, 128)


def find_corners(grey: np.ndarray) -> np.ndarray:
    """(N, 2), the strongest first."""
    found = cv2.FastFeatureDetector_create(CORNER_CONTRAST).detect(cv2.GaussianBlur(grey, (3, 3), 0))
    xy = np.array(cv2.KeyPoint.convert(found), np.float32).reshape(-1, 2)
    xy = xy[np.argsort([-corner.response for corner in found], kind="stable")]
    return xy[in_view(xy, grey)]


def cell_side_px(grey: np.ndarray, count: int) -> int:
    """Of a grid that divides the image into about `count` cells."""
    return max(LEAST_CELL_PX, int((grey.size / count) ** 0.5))


def one_per_cell(xy: np.ndarray, cell_px: int) -> np.ndarray:
    """The first point in each cell of a grid."""
    return xy[np.unique(cells(xy, cell_px), return_index=True)[1]]


def cells(xy: np.ndarray, cell_px: int) -> np.ndarray:
    return xy[:, 0].astype(int) // cell_px + (xy[:, 1].astype(int) // cell_px << 16)


def in_view(xy: np.ndarray, image: np.ndarray) -> np.ndarray:
    (x, y), (width, height) = xy.T, size_of(image)
    return (x >= BORDER_PX) & (y >= BORDER_PX) & (x < width - BORDER_PX) & (y < height - BORDER_PX)


def klt(
    old: np.ndarray, new: np.ndarray, old_xy: np.ndarray, guess_xy: np.ndarray, levels: int
) -> tuple[np.ndarray, np.ndarray]:
    """Where points went, by Lucas-Kanade from a guess, and which of them were found.

    The old image is first warped as the guesses say, so a turn or a zoom does not drag the points.
    """
    if len(old_xy) < 8:
        return guess_xy, np.zeros(len(old_xy), bool)
    warped, start = old, old_xy.astype(np.float32)
    stretch = np.linalg.lstsq(old_xy - old_xy.mean(axis=0), guess_xy - old_xy)[0]
    if (
        np.abs(stretch).max() > LEAST_STRETCH
        and (warp := cv2.findHomography(old_xy, guess_xy)[0]) is not None
    ):
        warped = cv2.warpPerspective(old, warp, size_of(new), borderValue=128)
        start = project(warp, old_xy).astype(np.float32)
    xy, found, errors = cv2.calcOpticalFlowPyrLK(
        warped,
        new,
        start,
        guess_xy.astype(np.float32),
        winSize=(16, 16),
        maxLevel=levels,
        criteria=_STOP,
        flags=cv2.OPTFLOW_USE_INITIAL_FLOW,
    )
    xy = xy.reshape(-1, 2)
    return xy, (found.ravel() > 0) & (errors.ravel() < MOST_PATCH_ERROR) & in_view(xy, new)


level = high_pass
