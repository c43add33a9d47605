"""Choose corners, spread over a grid."""

import cv2
import numpy as np

from tiepoint.core.pixels import size_of

CORNER_CONTRAST = 9
BORDER_PX = 8
LEAST_CELL_PX = 6


def high_pass(grey: np.ndarray) -> np.ndarray:
    """The image less its local mean, so that patches still match after the exposure has changed."""
    return cv2.addWeighted(grey, 1, cv2.blur(grey, (31, 31)), -1, 128)


def find_corners(grey: np.ndarray, contrast: int = CORNER_CONTRAST) -> np.ndarray:
    """(N, 2), the strongest first."""
    found = cv2.FastFeatureDetector_create(contrast).detect(cv2.GaussianBlur(grey, (3, 3), 0))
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
    x, y = xy.T
    width, height = size_of(image)
    return (x >= BORDER_PX) & (y >= BORDER_PX) & (x < width - BORDER_PX) & (y < height - BORDER_PX)
