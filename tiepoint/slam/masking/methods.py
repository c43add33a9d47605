"""The table of culling methods, and what each must do."""

from typing import Protocol

import numpy as np

from tiepoint.core.detections import Detections
from tiepoint.core.frame import Frame
from tiepoint.core.job import MethodTable
from tiepoint.slam.results import TrackingResult
from tiepoint.slam.view import View
from tiepoint.slam.viewer import Viewer


class MaskMethod(Protocol):
    detect_every: int
    """0 for a method that needs no detector."""

    def judge(
        self, frame: Frame, view: View, viewer: Viewer, located: TrackingResult
    ) -> tuple[np.ndarray, Detections]:
        """Each pixel's reason (H, W) in the frame's first image, as `CODES`, and the movable objects.

        The frame holds only movable detections, and None where the detector skipped it.
        """

    def keep(self, kept: TrackingResult) -> None:
        """What the tracker made of the same frame's static part."""


METHODS = MethodTable[MaskMethod](
    {
        "default": "tiepoint.slam.masking.by_motion:MotionMasker",
        "paper": "tiepoint.papers.depth_clusters:paper",
        "box": "tiepoint.papers.depth_clusters:box",
        "none": "tiepoint.papers.depth_clusters:none",
        "assume-static": "tiepoint.papers.depth_clusters:assume_static",
    }
)
