"""What every feature type gives."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from operator import attrgetter
from typing import Self

import cv2
import numpy as np


@dataclass(frozen=True)
class Keypoints:
    """Positions (N, 2), diameters in pixels, angles clockwise from the x axis, and descriptors (N, D).

    Descriptors are uint8 bit strings compared by Hamming distance, or float32 vectors.
    """

    xy: np.ndarray
    size: np.ndarray
    angle_deg: np.ndarray
    descriptors: np.ndarray

    def __len__(self) -> int:
        return len(self.xy)

    def __getitem__(self, chosen: np.ndarray) -> Self:
        return type(self)(
            self.xy[chosen], self.size[chosen], self.angle_deg[chosen], self.descriptors[chosen]
        )

    @classmethod
    def from_opencv(cls, found: Sequence[cv2.KeyPoint], descriptors: np.ndarray | None, count: int) -> Self:
        """The `count` strongest, strongest first. OpenCV overshoots its budget on ties."""
        shapes = [
            np.fromiter(map(attrgetter(name), found), np.float32) for name in ("size", "angle", "response")
        ]
        rows = np.column_stack([np.array(cv2.KeyPoint.convert(found), np.float32).reshape(-1, 2), *shapes])
        if descriptors is None:
            descriptors = np.empty((len(rows), 0), np.float32)
        order = np.lexsort((*rows[:, :4].T, -rows[:, 4]))[:count]
        return cls(rows[:, :2], rows[:, 2], rows[:, 3], descriptors)[order]


Extractor = Callable[[np.ndarray], Keypoints]
"""Takes a BGR or grey uint8 image."""


def to_grey(image: np.ndarray) -> np.ndarray:
    return image if image.ndim == 2 else cv2.cvtColor(image, cv2.COLOR_BGR2GRAY)
