"""The part of an image that the network sees, and the way back from its masks."""

from dataclasses import dataclass
from typing import Self

import cv2
import numpy as np

from tiepoint.tracking.sam import SIDE


@dataclass(frozen=True)
class Crop:
    """Whole pixels of an image, from `start` (x, y) over `size`, stretched to the network's square."""

    start: np.ndarray
    size: np.ndarray

    @classmethod
    def around(cls, centre: np.ndarray, size: np.ndarray, image: np.ndarray) -> Self:
        """Moved and cut to lie in the image."""
        whole = np.array(image.shape[1::-1])
        size = np.minimum(np.rint(size), whole).astype(int)
        return cls(np.rint(centre - (size - 1) / 2).clip(0, whole - size).astype(int), size)

    def cut(self, image: np.ndarray, side: int = SIDE) -> np.ndarray:
        shrinks = (self.size > side).all()
        return cv2.resize(
            image[self._slices], (side, side), None, 0, 0, cv2.INTER_AREA if shrinks else cv2.INTER_CUBIC
        )

    def inward(self, xy: np.ndarray) -> np.ndarray:
        return (xy + 0.5 - self.start) * SIDE / self.size - 0.5

    def box_of(self, mask: np.ndarray) -> np.ndarray:
        """The bounds of a mask (SIDE, SIDE), in the image."""
        bounds = np.array(cv2.boundingRect(mask.view(np.uint8))) * np.tile(self.size / SIDE, 2)
        return bounds + np.append(self.start, [0, 0])

    def places(self, mask: np.ndarray) -> np.ndarray:
        """A mask's pixels (N, 2), in the image."""
        return (np.argwhere(mask)[:, ::-1] + 0.5) * self.size / SIDE + self.start - 0.5

    def cuts_off(self, mask: np.ndarray, image: np.ndarray) -> bool:
        """Whether the mask reaches an edge of the crop beyond which the image goes on."""
        reaches = [mask[:, :2].any(), mask[:2].any(), mask[:, -2:].any(), mask[-2:].any()]
        return bool((reaches & np.append(self.start > 0, self.start + self.size < image.shape[1::-1])).any())

    def pasted(self, mask: np.ndarray, image: np.ndarray) -> np.ndarray:
        whole = np.zeros(image.shape[:2], bool)
        whole[self._slices] = cv2.resize(mask.astype(np.float32), self.size.tolist()) > 0.5
        return whole

    @property
    def _slices(self) -> tuple[slice, slice]:
        x, y = self.start
        width, height = self.size
        return slice(y, y + height), slice(x, x + width)
