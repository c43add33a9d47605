"""What every stereo method takes and gives."""

from dataclasses import dataclass

import cv2
import numpy as np

from tiepoint.core.keypoints import Keypoints
from tiepoint.detectors.base import Detections

SAME_OBJECT_OVERLAP = 0.7


@dataclass(frozen=True)
class View:
    """`keypoints` are None for a method that chooses its own."""

    image: np.ndarray
    detections: Detections
    keypoints: Keypoints | None = None


@dataclass(frozen=True)
class StereoMatches:
    """Matches (M, 2) in the original images, each with its object's number or -1.

    `measures` holds columns of the objects table, with a row for each of `objects`.
    """

    left_xy: np.ndarray
    right_xy: np.ndarray
    owners: np.ndarray
    objects: Detections
    measures: dict[str, np.ndarray]


def distinct(found: Detections) -> Detections:
    """A box with several labels is one object, under its best label."""
    xywh = np.column_stack([found.boxes[:, :2], found.boxes[:, 2:] - found.boxes[:, :2]]).tolist()
    return found[np.array(cv2.dnn.NMSBoxes(xywh, found.scores.tolist(), 0, SAME_OBJECT_OVERLAP), int)]
