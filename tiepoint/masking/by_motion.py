"""The default masker: evidence of motion, from whatever the sensor offers."""

import numpy as np

from tiepoint.core.camera import Camera
from tiepoint.core.detections import Detections
from tiepoint.core.frame import Frame
from tiepoint.masking.by_depth import DepthMasker
from tiepoint.masking.settings import CullSettings
from tiepoint.slam.results import TrackingResult
from tiepoint.slam.view import View


class MotionMasker:
    def __init__(self, settings: CullSettings) -> None:
        self.detect_every = settings.detect_every
        self._settings = settings
        self._by_depth: DepthMasker | None = None

    def judge(
        self, frame: Frame, view: View, camera: Camera, located: TrackingResult
    ) -> tuple[np.ndarray, Detections]:
        self._by_depth = self._by_depth or DepthMasker(camera, frame.size, self._settings)
        return self._by_depth.judge(view, located, frame.detections[0] if frame.detections else None)

    def keep(self, kept: TrackingResult) -> None:
        if self._by_depth:
            self._by_depth.keep(kept)
