"""Find targets as they come and go: objects by a detector, and small birds by their motion."""

from collections.abc import Iterator, Sequence

import numpy as np

from tiepoint.core.errors import TiepointError
from tiepoint.core.frame import Frame
from tiepoint.core.perception import AnyDetector
from tiepoint.tracking.boxes import with_copies
from tiepoint.tracking.history import History
from tiepoint.tracking.motion import CameraMotion
from tiepoint.tracking.object_finder import ObjectFinder
from tiepoint.tracking.results import Estimate, Paths, Tracks, tracks_of
from tiepoint.tracking.settings import FindSettings
from tiepoint.tracking.speck_finder import BIRD, SpeckFinder
from tiepoint.tracking.tracklets import Fragment, Tracklet, filled_rows, is_fixture, join_fragments


class Finder:
    """With `detects_always`, every frame must bring its detections. Else it asks when it needs them."""

    def __init__(
        self,
        detector: AnyDetector | None,
        classes: Sequence[str] | None,
        settings: FindSettings,
        ids: Iterator[int],
        sparing: bool,
        history: bool,
    ) -> None:
        names = [classes] if isinstance(classes, str) else classes or []
        wanted = {name.strip().lower() for name in names}
        if detector is None and wanted != {BIRD}:
            raise TiepointError(f"finding {', '.join(sorted(wanted - {BIRD}))} needs a detector")
        is_sparing = sparing and wanted == {BIRD}
        self.detects_always = not is_sparing
        self.objects = ObjectFinder(wanted, settings, detector if is_sparing else None)
        self._specks = SpeckFinder(settings) if BIRD in wanted else None
        self._sure = settings.start_score + (1 - settings.start_score) / 4
        self._ids = ids
        self._has_history = history
        self.notes: list[str] = []
        self._confirmed: list[Tracklet] = []

    def step(self, frame: Frame, number: int, motion: CameraMotion, taken: np.ndarray) -> Tracks:
        """`number` is the frame's in the history. `taken` (N, 4) are the given targets' boxes."""
        live = self.objects.step(frame, number, motion, with_copies(taken, motion.turn_px))
        if self._specks:
            claimed = np.vstack([taken, *(box for _, box in live)])
            live += self._specks.step(frame.image, number, motion, with_copies(claimed, motion.turn_px))
        estimates = {}
        for tracklet, box in live:
            if tracklet.target is None:
                tracklet.target = next(self._ids)
                if self._has_history:
                    tracklet.keep_all()
                    self._confirmed.append(tracklet)
            is_seen = tracklet.sightings[-1].frame == number
            confidence = tracklet.sightings[-1].score if is_seen else 0.0
            estimates[tracklet.target] = Estimate(box, confidence, not is_seen, label=tracklet.label)
        return tracks_of(dict(sorted(estimates.items())))

    def finish(self, history: History) -> list[Paths]:
        """Each target's rows, from its first detection: that is some frames before `step` first gave it."""
        fragments = [Fragment.of(tracklet, history.frames[-1]) for tracklet in self._confirmed]
        targets = join_fragments([each for each in fragments if each], history)
        return [filled_rows(each, history) for each in targets if not is_fixture(each, history, self._sure)]
