"""Points against images and boxes."""

import numpy as np


def sample(image: np.ndarray, xy: np.ndarray) -> np.ndarray:
    """The values of the pixels nearest to points (N, 2)."""
    height, width = image.shape[:2]
    columns, rows = np.maximum(np.rint(xy), 0).astype(int).T
    return image[np.minimum(rows, height - 1), np.minimum(columns, width - 1)]


def inside(xy: np.ndarray, boxes: np.ndarray) -> np.ndarray:
    """(N, B): which of the points lie in which of the boxes (x0, y0, x1, y1)."""
    return np.all((xy[:, None] >= boxes[:, :2]) & (xy[:, None] <= boxes[:, 2:]), axis=2)
