"""Images as the network takes them."""

import cv2
import numpy as np


def to_input(image: np.ndarray, size: tuple[int, int]) -> np.ndarray:
    """A BGR image as RGB of `size` (width, height)."""
    method = cv2.INTER_AREA if size[0] < image.shape[1] else cv2.INTER_LINEAR
    return cv2.cvtColor(cv2.resize(image, size, interpolation=method), cv2.COLOR_BGR2RGB)
