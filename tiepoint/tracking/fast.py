"""The method that needs no network."""

import numpy as np

from tiepoint.core.frame import Frame
from tiepoint.tracking.filter_tracker import FilterTracker
from tiepoint.tracking.methods import Follower
from tiepoint.tracking.prompts import box_of
from tiepoint.tracking.results import Estimate
from tiepoint.tracking.settings import TrackSettings


class FastMethod:
    extractor = None

    def __init__(self, settings: TrackSettings) -> None:
        self._settings = settings

    def start(self, frame: Frame, prompt: np.ndarray) -> tuple[Follower, Estimate]:
        box = box_of(prompt, frame.image)
        return FilterTracker(frame.image, box, self._settings), Estimate(box, 1.0)
