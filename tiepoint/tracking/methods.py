"""What a method of following given targets does, and the table of them."""

from typing import Protocol

import numpy as np

from tiepoint.core.frame import Frame
from tiepoint.core.job import MethodTable
from tiepoint.core.perception import AnyExtractor
from tiepoint.tracking.motion import CameraMotion
from tiepoint.tracking.results import Estimate


class Follower(Protocol):
    """Follows one target."""

    def step(self, frame: Frame, motion: CameraMotion, taken: np.ndarray) -> Estimate:
        """`motion` has already seen this frame. `taken` (N, 4) are the other targets' boxes."""


class TrackingMethod(Protocol):
    extractor: AnyExtractor | None
    """None for a method that matches no keypoints."""

    def start(self, frame: Frame, prompt: np.ndarray) -> tuple[Follower, Estimate]:
        """Take up the target in a box (4,) or at a point (2,)."""


METHODS = MethodTable[TrackingMethod](
    {
        "default": "tiepoint.tracking.default:DefaultMethod",
        "fast": "tiepoint.tracking.fast:FastMethod",
        "paper": "tiepoint.papers.surf_meanshift:SurfMeanshiftMethod",
        "meanshift": "tiepoint.papers.surf_meanshift:MeanshiftMethod",
    }
)
