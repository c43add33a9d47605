"""A masker that applies one rule to each frame's boxes, as the paper and its baselines do."""

from collections.abc import Callable

import numpy as np

from tiepoint.core.camera import Camera
from tiepoint.core.detections import Detections
from tiepoint.core.errors import TiepointError
from tiepoint.core.frame import Frame
from tiepoint.masking.settings import CullSettings
from tiepoint.slam.results import TrackingResult
from tiepoint.slam.verdicts import CODES
from tiepoint.slam.view import View

Rule = Callable[[np.ndarray, np.ndarray, np.ndarray], np.ndarray]
"""From keypoints (N, 2), the depth image and boxes (B, 4) to a mask of what moves."""


class RuleMasker:
    def __init__(
        self, rule: Rule, settings: CullSettings, needs_depth: bool = False, detects: bool = True
    ) -> None:
        self.detect_every = int(detects)
        self._rule = rule
        self._needs_depth = needs_depth

    def judge(
        self, frame: Frame, view: View, camera: Camera, located: TrackingResult
    ) -> tuple[np.ndarray, Detections]:
        if self._needs_depth and view.right is not None:
            raise TiepointError("--method paper clusters depths, so it needs a depth camera")
        assert frame.keypoints
        movable = frame.detections[0] if frame.detections else Detections.none()
        moving = self._rule(frame.keypoints[0].xy, frame.depth_or_zeros(), movable.boxes)
        return np.where(moving, np.uint8(CODES["detected"]), np.uint8(CODES["no evidence"])), movable

    def keep(self, kept: TrackingResult) -> None:
        """A rule has no memory."""
