"""The method that needs no network: specks by their contrast, and all else by a correlation filter."""

import numpy as np

from tiepoint.core.frame import Frame
from tiepoint.tracking.methods import Follower
from tiepoint.tracking.prompts import box_of
from tiepoint.tracking.results import Estimate
from tiepoint.tracking.settings import FilterSettings
from tiepoint.tracking.speck_tracker import SpeckTracker


class FastMethod:
    extractor = None
    reports_loss = True

    def __init__(self, settings: FilterSettings) -> None:
        self._settings = settings

    def start(self, frame: Frame, prompt: np.ndarray) -> tuple[Follower, Estimate]:
        box = box_of(prompt, frame.image)
        if speck := SpeckTracker.of(frame.image, box):
            return speck, Estimate(box, 1.0)
        from tiepoint.tracking.filter_tracker import FilterTracker

        return FilterTracker(frame.image, box, self._settings), Estimate(box, 1.0)
