"""Find targets as they come, and end them as they go."""

from collections.abc import Sequence

import numpy as np

from tiepoint.core.association import MISSED, Associator
from tiepoint.core.detections import Detections
from tiepoint.core.errors import TiepointError
from tiepoint.core.frame import Frame
from tiepoint.core.perception import AnyDetector
from tiepoint.tracking.boxes import from_corners
from tiepoint.tracking.motion import CameraMotion
from tiepoint.tracking.paths import History
from tiepoint.tracking.results import Estimate, Paths, Tracks, tracks_of
from tiepoint.tracking.settings import TrackSettings


class Finder:
    detects_always = True

    def __init__(
        self, detector: AnyDetector | None, classes: Sequence[str] | None, settings: TrackSettings
    ) -> None:
        if detector is None:
            raise TiepointError("finding targets needs a detector")
        self._classes = classes
        self._associator = Associator()
        self.last_id = 0

    def step(self, frame: Frame, motion: CameraMotion, taken: np.ndarray, given_ids: list[int]) -> Tracks:
        [seen] = frame.detections or [Detections.none()]
        seen = seen[np.isin(seen.labels, self._classes)] if self._classes else seen
        live = self._associator.step(seen, motion.new_from_old)
        rows = zip(live.ids, from_corners(live.boxes), live.scores, live.rows == MISSED, strict=True)
        return tracks_of({target: Estimate(box, score, lost) for target, box, score, lost in rows})

    def refine(self, paths: Paths, history: History) -> Paths:
        return paths
