"""DAVIS masks as boxes."""

from pathlib import Path

import cv2
import numpy as np

from tiepoint.io.images import list_images, read_image


def read_boxes(folder: Path) -> np.ndarray:
    """The bounds (x, y, w, h) of each mask; empty where the object is out of view.

    The 2016 edition's masks are white on black and the 2017 edition's are coloured on black.
    """
    masks = (read_image(path).any(axis=2).astype(np.uint8) for path in list_images(folder))
    return np.array([cv2.boundingRect(mask) for mask in masks], np.float64)
