"""What `Slam` asks of a masker."""

from typing import Any, Protocol

import numpy as np

from tiepoint.core.frame import Frame
from tiepoint.core.perception import Perception
from tiepoint.slam.frontend.view import View
from tiepoint.slam.frontend.viewer import Viewer
from tiepoint.slam.results import TrackingResult
from tiepoint.slam.settings import MappingSettings
from tiepoint.slam.verdicts import Culled


class Masks(Protocol):
    perception: Perception
    mapping: MappingSettings
    about: dict[str, Any]

    def detect_in_background(self) -> None:
        """Take the detector out of `perception`, where the method allows it."""

    def judge(self, frame: Frame, view: View, viewer: Viewer, located: TrackingResult) -> np.ndarray:
        """A mask (H, W) of what moves in the frame's first image, given its pose from all landmarks."""

    def keep(self, frame: Frame, kept: TrackingResult, landmarks_xy: np.ndarray) -> Culled:
        """The verdicts on the same frame, once the tracker has taken in its static part."""
