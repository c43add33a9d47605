"""The default masker: evidence of motion, from whatever the sensor offers."""

import numpy as np

from tiepoint.core.detections import Detections
from tiepoint.core.frame import Frame
from tiepoint.slam.frontend.view import View
from tiepoint.slam.frontend.viewer import Viewer
from tiepoint.slam.masking.by_depth import DepthMasker
from tiepoint.slam.masking.by_tracks import TrackMasker
from tiepoint.slam.masking.objects import Sighting
from tiepoint.slam.masking.settings import MotionMaskSettings
from tiepoint.slam.results import TrackingResult


class MotionMasker:
    carries_boxes = True

    def __init__(self, settings: MotionMaskSettings) -> None:
        self.detect_every = settings.detect_every
        self._settings = settings
        self._masker: DepthMasker | TrackMasker | None = None

    def judge(
        self, frame: Frame, view: View, viewer: Viewer, located: TrackingResult, found: Sighting | None
    ) -> tuple[np.ndarray, Detections]:
        if view.depth_m is not None and not isinstance(self._masker, DepthMasker):
            self._masker = DepthMasker(viewer, self._settings)
        self._masker = self._masker or TrackMasker(viewer)
        return self._masker.judge(view, located, found)

    def keep(self, kept: TrackingResult) -> None:
        if self._masker:
            self._masker.keep(kept)
