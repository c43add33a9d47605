"""What a masker says of one frame, whichever method it uses."""

from dataclasses import dataclass

import numpy as np

from tiepoint.core.detections import Detections

# Why a keypoint is thought to move, and how likely that makes it. Later reasons outrank earlier ones.
# The figures rank the evidence; they are not fitted to data.
REASONS = {
    "background": 0.02,
    "no evidence": 0.15,
    "still object": 0.4,
    "outline": 0.6,
    "moved lately": 0.7,
    "detected": 0.8,
    "optical flow": 0.9,
    "free space": 0.98,
}
CODES = {reason: code for code, reason in enumerate(REASONS)}
PROBABILITIES = np.array(list(REASONS.values()), np.float32)


def is_moving(reasons: np.ndarray) -> np.ndarray:
    return reasons >= int(np.searchsorted(PROBABILITIES, 0.5))


@dataclass(frozen=True)
class Culled:
    """Keypoints (N, 2) with their depths (0 where unknown) and reasons (as `CODES`), and the movable objects.

    `topped_up` marks the landmarks that the tracker added. `moving` (H, W) is a mask of the whole image.
    """

    xy: np.ndarray
    depths_m: np.ndarray
    reasons: np.ndarray
    topped_up: np.ndarray
    movable: Detections
    moving: np.ndarray

    @property
    def dynamic(self) -> np.ndarray:
        return is_moving(self.reasons)
