"""What a method of following given targets does, and the table of them."""

from dataclasses import dataclass
from typing import Protocol

import numpy as np

from tiepoint.core.frame import Frame
from tiepoint.core.methods import Method, MethodTable
from tiepoint.core.perception import AnyExtractor
from tiepoint.tracking.motion import CameraMotion
from tiepoint.tracking.results import Estimate
from tiepoint.tracking.settings import FilterSettings, KernelSettings, SegmentSettings, SurfKernelSettings


class Follower(Protocol):
    """Follows one target."""

    def step(self, frame: Frame, motion: CameraMotion, taken: np.ndarray) -> Estimate:
        """`motion` has already seen this frame. `taken` (N, 4) are the other targets' boxes."""

    def shift(self, right_px: float) -> None:
        """Go on at this distance, where a full turn shows the same target again."""


class TrackingMethod(Protocol):
    extractor: AnyExtractor | None
    """None for a method that matches no keypoints."""
    reports_loss: bool

    def start(self, frame: Frame, prompt: np.ndarray) -> tuple[Follower, Estimate]:
        """Take up the target in a box (4,) or at a point (2,)."""


@dataclass(frozen=True)
class TrackRow(Method):
    needs_a_target: bool = False
    """Whether it is a paper's, whose name must not stand over tracks that it had no part in."""


METHODS = MethodTable(
    {
        "default": TrackRow("tiepoint.tracking.default:DefaultMethod", SegmentSettings, ("device", "masks")),
        "fast": TrackRow("tiepoint.tracking.fast:FastMethod", FilterSettings),
        "paper": TrackRow(
            "tiepoint.papers.surf_meanshift:SurfMeanshiftMethod",
            SurfKernelSettings,
            ("extractor",),
            needs_a_target=True,
        ),
        "meanshift": TrackRow(
            "tiepoint.papers.surf_meanshift:MeanshiftMethod", KernelSettings, needs_a_target=True
        ),
    }
)
