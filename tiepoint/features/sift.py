"""SIFT, from OpenCV."""

import cv2
import numpy as np

from tiepoint.features.base import Extractor, Keypoints, to_grey


def extractor(count: int) -> Extractor:
    sift = _create(count)

    def extract(image: np.ndarray) -> Keypoints:
        found, descriptors = sift.detectAndCompute(to_grey(image), None)
        return Keypoints.from_opencv(found, descriptors, count)

    return extract


def detect(image: np.ndarray, count: int) -> Keypoints:
    """The same keypoints, without descriptors."""
    return Keypoints.from_opencv(_create(count).detect(to_grey(image)), None, count)


def _create(count: int) -> cv2.SIFT:
    # Without precise upscaling, every position is a quarter of a pixel too far right and down.
    return cv2.SIFT_create(count, enable_precise_upscale=True)
