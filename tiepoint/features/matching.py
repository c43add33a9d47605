"""Match descriptors. Matches are (M, 2) indices into the first and the second set."""

import cv2
import numpy as np

_KD_TREES = {"algorithm": 1, "trees": 4}
_BLOCK = 256
_UNIT = np.float32(2048)


def match_mutual(first: np.ndarray, second: np.ndarray) -> np.ndarray:
    """Pairs that are each other's nearest."""
    if not len(first) or not len(second):
        return np.empty((0, 2), int)
    found = cv2.BFMatcher(_norm(first), crossCheck=True).match(first, second)
    return np.array([(match.queryIdx, match.trainIdx) for match in found], int).reshape(-1, 2)


def match_nearest(
    first: np.ndarray, second: np.ndarray, flann: bool = False
) -> tuple[np.ndarray, np.ndarray]:
    """Each of `first` with its nearest, and Lowe's ratio of that distance to the next one."""
    if not len(first) or len(second) < 2:
        return np.empty((0, 2), int), np.empty(0)
    if flann and first.dtype == np.float32:
        cv2.setRNGSeed(0)  # FLANN's trees are random.
        matcher = cv2.FlannBasedMatcher(_KD_TREES, {"checks": 64})
    else:
        matcher = cv2.BFMatcher(_norm(first))
    found = matcher.knnMatch(first, second, k=2)
    ratios = [best.distance / next_best.distance if next_best.distance else 1.0 for best, next_best in found]
    return np.array([(best.queryIdx, best.trainIdx) for best, _ in found]), np.array(ratios)


def _norm(descriptors: np.ndarray) -> int:
    return cv2.NORM_HAMMING if descriptors.dtype == np.uint8 else cv2.NORM_L2


def match_units(first: np.ndarray, second: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Descriptors of unit length that are each other's nearest, and Lowe's ratio of each pair."""
    if not len(first) or len(second) < 2:
        return np.empty((0, 2), int), np.empty(0)
    # Whole numbers this small multiply and add exactly, so no thread count changes a match.
    first, second = (np.rint(each * _UNIT) for each in (first, second))
    nearest = np.empty(len(first), int)
    cosines = np.empty((2, len(first)), np.float32)  # With the nearest, and with the next.
    best_of_second = np.full(len(second), -np.inf, np.float32)
    for start in range(0, len(first), _BLOCK):
        part = slice(start, start + _BLOCK)
        products = first[part] @ second.T
        rows = np.arange(len(products))
        best_of_second = np.maximum(best_of_second, products.max(axis=0))
        nearest[part] = products.argmax(axis=1)
        cosines[0, part] = products[rows, nearest[part]]
        products[rows, nearest[part]] = -np.inf
        cosines[1, part] = products.max(axis=1)
    mutual = np.flatnonzero(cosines[0] >= best_of_second[nearest])
    distances = np.sqrt((2 - 2 * cosines[:, mutual] / _UNIT**2).clip(1e-6))
    return np.column_stack([mutual, nearest[mutual]]), distances[0] / distances[1]
