"""Match one stereo pair, and say what the matches tell of each object."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from tiepoint.detectors.base import Detections
from tiepoint.features.base import Keypoints
from tiepoint.features.matching import match_mutual
from tiepoint.geometry.pixels import inside


@dataclass(frozen=True)
class View:
    keypoints: Keypoints
    detections: Detections


@dataclass(frozen=True)
class StereoMatches:
    """Kept matches (M, 2), and for each left detection its number of matches and their median disparity."""

    left_xy: np.ndarray
    right_xy: np.ndarray
    support: np.ndarray
    disparity: np.ndarray


def keep_same_class(same_class: np.ndarray) -> np.ndarray:
    """Zhang and Niu's filter: both ends lie in boxes of one class."""
    return np.any(same_class, axis=1)


def keep_all(same_class: np.ndarray) -> np.ndarray:
    return np.ones(len(same_class), bool)


METHODS: dict[str, Callable[[np.ndarray], np.ndarray]] = {"paper": keep_same_class, "plain": keep_all}


def match_views(left: View, right: View, method: str) -> StereoMatches:
    pairs = match_mutual(left.keypoints.descriptors, right.keypoints.descriptors)
    left_xy, right_xy = left.keypoints.xy[pairs[:, 0]], right.keypoints.xy[pairs[:, 1]]

    # (M, B): the match starts in this left box, and ends in a right box of the same class.
    alike = right.detections.labels[:, None] == left.detections.labels
    same_class = inside(left_xy, left.detections.boxes) & (inside(right_xy, right.detections.boxes) @ alike)

    kept = METHODS[method](same_class)
    shifts = left_xy[:, 0] - right_xy[:, 0]
    disparity = np.array([np.median(shifts[own]) if own.any() else np.nan for own in same_class.T])
    return StereoMatches(left_xy[kept], right_xy[kept], same_class.sum(axis=0), disparity)
