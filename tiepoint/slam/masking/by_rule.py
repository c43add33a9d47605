"""A masker that applies one rule to each frame's boxes, as the paper and its baselines do."""

from collections.abc import Callable

import numpy as np

from tiepoint.core.detections import Detections
from tiepoint.core.frame import Frame
from tiepoint.slam.frontend.view import View
from tiepoint.slam.frontend.viewer import Viewer
from tiepoint.slam.masking.objects import Sighting
from tiepoint.slam.masking.settings import MaskSettings
from tiepoint.slam.results import TrackingResult
from tiepoint.slam.verdicts import CODES

Rule = Callable[[np.ndarray, np.ndarray, np.ndarray], np.ndarray]
"""From keypoints (N, 2), the depth image and boxes (B, 4) to a mask of what moves."""


class RuleMasker:
    carries_boxes = False

    def __init__(self, rule: Rule, settings: MaskSettings, detects: bool = True) -> None:
        self.detect_every = int(detects)
        self._rule = rule

    def judge(
        self, frame: Frame, view: View, viewer: Viewer, located: TrackingResult, found: Sighting | None
    ) -> tuple[np.ndarray, Detections]:
        assert frame.keypoints
        movable = found.detections if found else Detections.none()
        moving = self._rule(frame.keypoints[0].xy, frame.depth_or_zeros(), movable.boxes)
        return np.where(moving, np.uint8(CODES["detected"]), np.uint8(CODES["no evidence"])), movable

    def keep(self, kept: TrackingResult) -> None:
        """A rule has no memory."""
