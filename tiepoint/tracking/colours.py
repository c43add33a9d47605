"""How likely each colour is to be the target's and not its surroundings'."""

import cv2
import numpy as np

from tiepoint.runtime.compiled import compiled

BINS = 16
_RANGES = [0, 256] * 3


class Colours:
    def __init__(self) -> None:
        self._histograms = np.zeros((2, BINS, BINS, BINS), np.float32)
        self._chances = np.full((BINS,) * 3, 0.5, np.float32)

    def learn(self, window: np.ndarray, own: np.ndarray, around: np.ndarray, rate: float) -> None:
        for histogram, mask in zip(self._histograms, (own, around), strict=True):
            counts = cv2.calcHist([window], [0, 1, 2], mask, [BINS] * 3, _RANGES)
            histogram += rate * (counts / max(counts.sum(), 1) - histogram)
        target, background = self._histograms
        self._chances = (target + 1e-5) / (target + background + 3e-5)

    def likelihood(self, image: np.ndarray) -> np.ndarray:
        """For each pixel. A colour seen in neither gets a third."""
        return _look_up(self._chances, image)


@compiled()
def _look_up(table: np.ndarray, image: np.ndarray) -> np.ndarray:
    values = np.empty(image.shape[:2], np.float32)
    step = 256 // BINS
    for y, x in np.ndindex(values.shape):
        values[y, x] = table[image[y, x, 0] // step, image[y, x, 1] // step, image[y, x, 2] // step]
    return values
