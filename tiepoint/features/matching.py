"""Match descriptors. Matches are (M, 2) indices into the first and the second set."""

import cv2
import numpy as np

_KD_TREES = {"algorithm": 1, "trees": 4}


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
