"""ORB, from OpenCV."""

from functools import partial

import cv2
import numpy as np

from tiepoint.core.keypoints import Extractor, Keypoints, to_grey


def extractor(count: int, describes: bool = True) -> Extractor:
    return partial(_extract, count=count, describes=describes)


def _extract(image: np.ndarray, count: int, describes: bool) -> Keypoints:
    orb = cv2.ORB_create(count)
    if min(image.shape[:2]) <= 2 * orb.getEdgeThreshold():  # All border: OpenCV may raise.
        return Keypoints.from_opencv([], None, count)
    grey = to_grey(image)
    found, descriptors = orb.detectAndCompute(grey, None) if describes else (orb.detect(grey), None)
    return Keypoints.from_opencv(found, descriptors, count)
