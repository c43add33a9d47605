"""SIFT, from OpenCV."""

from functools import partial

import cv2
import numpy as np

from tiepoint.core.keypoints import Extractor, Keypoints, to_grey

CONTRAST = 0.04
FAINT_CONTRAST = 0.005  # Lets a blurred or dark image fill its budget of keypoints.


def extractor(count: int, contrast: float = CONTRAST) -> Extractor:
    return partial(_extract, count=count, contrast=contrast)


def _extract(image: np.ndarray, count: int, contrast: float) -> Keypoints:
    found, descriptors = _create(count, contrast).detectAndCompute(to_grey(image), None)
    return Keypoints.from_opencv(found, descriptors, count)


def detect(image: np.ndarray, count: int, contrast: float = CONTRAST) -> Keypoints:
    """The same keypoints, without descriptors."""
    return Keypoints.from_opencv(_create(count, contrast).detect(to_grey(image)), None, count)


def _create(count: int, contrast: float) -> cv2.SIFT:
    # Without precise upscaling, every position is a quarter of a pixel too far right and down.
    return cv2.SIFT_create(count, contrastThreshold=contrast, enable_precise_upscale=True)
