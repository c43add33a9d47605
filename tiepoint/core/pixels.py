"""Points, boxes and discs in images."""

from functools import cache

import cv2
import numpy as np

Size = tuple[int, int]
"""Width and height."""


def size_of(image: np.ndarray) -> Size:
    return image.shape[1], image.shape[0]


def sample(image: np.ndarray, xy: np.ndarray) -> np.ndarray:
    """The values of the pixels nearest to points (N, 2)."""
    height, width = image.shape[:2]
    columns, rows = np.maximum(np.rint(xy), 0).astype(int).T
    return image[np.minimum(rows, height - 1), np.minimum(columns, width - 1)]


def inside(xy: np.ndarray, boxes: np.ndarray) -> np.ndarray:
    """(N, B): which of the points lie in which of the boxes (x0, y0, x1, y1)."""
    return np.all((xy[:, None] >= boxes[:, :2]) & (xy[:, None] <= boxes[:, 2:]), axis=2)


def intersection_over_union(first: np.ndarray, second: np.ndarray) -> np.ndarray:
    """Of boxes (..., 4) as x0, y0, x1, y1."""
    sides = np.minimum(first[..., 2:], second[..., 2:]) - np.maximum(first[..., :2], second[..., :2])
    shared = sides.clip(0).prod(axis=-1)
    areas = sum((box[..., 2:] - box[..., :2]).prod(axis=-1) for box in (first, second))
    return shared / np.maximum(areas - shared, 1e-9)


@cache
def disc(radius: int) -> np.ndarray:
    return cv2.getStructuringElement(cv2.MORPH_ELLIPSE, (2 * radius + 1, 2 * radius + 1))
