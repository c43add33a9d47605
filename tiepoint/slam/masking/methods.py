"""The table of culling methods, and what each must do."""

from dataclasses import dataclass
from typing import Protocol

import numpy as np

from tiepoint.core.detections import Detections
from tiepoint.core.frame import Frame
from tiepoint.core.methods import Method, MethodTable
from tiepoint.slam.frontend.view import View
from tiepoint.slam.frontend.viewer import Viewer
from tiepoint.slam.masking.objects import Sighting
from tiepoint.slam.masking.settings import MaskSettings, MotionMaskSettings
from tiepoint.slam.results import TrackingResult


class MaskMethod(Protocol):
    detect_every: int
    """0 for a method that needs no detector."""
    carries_boxes: bool
    """Whether it can use the detections of an earlier frame."""

    def judge(
        self, frame: Frame, view: View, viewer: Viewer, located: TrackingResult, found: Sighting | None
    ) -> tuple[np.ndarray, Detections]:
        """Each pixel's reason (H, W) in the frame's first image, as `CODES`, and the movable objects.

        `found` is None where the detector has nothing new.
        """

    def keep(self, kept: TrackingResult) -> None:
        """What the tracker made of the same frame's static part."""


@dataclass(frozen=True)
class MaskRow(Method):
    needs_depth: bool = False


METHODS = MethodTable(
    {
        "default": MaskRow("tiepoint.slam.masking.by_motion:MotionMasker", MotionMaskSettings),
        "paper": MaskRow("tiepoint.papers.depth_clusters:paper", MaskSettings, needs_depth=True),
        "box": MaskRow("tiepoint.papers.depth_clusters:box", MaskSettings),
        "none": MaskRow("tiepoint.papers.depth_clusters:none", MaskSettings),
        "assume-static": MaskRow("tiepoint.papers.depth_clusters:assume_static", MaskSettings),
    }
)
