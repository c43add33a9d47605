"""Find targets as they come and go: objects by a detector, and small birds by their motion."""

from collections.abc import Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace
from difflib import get_close_matches

import numpy as np

from tiepoint.core.detections import Detections
from tiepoint.core.errors import TiepointError
from tiepoint.core.frame import Frame
from tiepoint.core.keypoints import to_grey
from tiepoint.core.perception import AnyDetector, Perception
from tiepoint.core.pixels import inside
from tiepoint.core.turn import to_middle
from tiepoint.detectors.base import NetworkDetector
from tiepoint.detectors.coco import coco_name
from tiepoint.tracking.boxes import box_around, centre_of, to_corners, with_copies
from tiepoint.tracking.fields import shows_dense_flock
from tiepoint.tracking.history import History
from tiepoint.tracking.motion import CameraMotion
from tiepoint.tracking.object_finder import ObjectFinder
from tiepoint.tracking.results import Estimate, Paths, Tracks, tracks_of
from tiepoint.tracking.settings import FindSettings
from tiepoint.tracking.speck_finder import SpeckFinder
from tiepoint.tracking.specks import FAINTEST, Specks, find_specks
from tiepoint.tracking.tracklets import (
    BIRD,
    Fragment,
    Tracklet,
    filled_rows,
    is_doubtful,
    is_fixture,
    join_fragments,
)

LARGE_PX = 40  # Under this length, a detector cannot tell a bird in the sky from an aircraft.
# The time between a detector's looks for birds: in doubt, while one is followed or something large moves,
# and otherwise.
UNSURE_S, BUSY_S, QUIET_S = 0.15, 0.45, 4.0
CLAIMED = 1.3  # Of a detected object's size. A speck within it is a head or a wing's tip.
FLOCK_EVERY_S = 0.5


class Finder:
    """With `detects_always`, every frame must bring its detections. Else it asks when it needs them.

    It asks a built-in detector that is to find birds alone, since those are mostly specks or absent.
    """

    def __init__(
        self,
        detector: AnyDetector | None,
        classes: Sequence[str] | None,
        settings: FindSettings,
        ids: Iterator[int],
        history: bool,
    ) -> None:
        self._classes = {
            coco_name(name) for name in ([classes] if isinstance(classes, str) else classes or [])
        }
        _check_classes(self._classes, detector)
        is_built_in = isinstance(detector, NetworkDetector)
        self.detects_always = not (is_built_in and self._classes == {BIRD})
        self._perception = Perception(detector, views=1)
        self._settings = settings
        own_score = (
            detector.sure_score if isinstance(detector, NetworkDetector) else NetworkDetector.sure_score
        )
        self._start_score = settings.start_score or own_score
        self._ids = ids
        self._objects: ObjectFinder | None = None
        self._specks: SpeckFinder | None = None
        self._confirmed: list[Tracklet] | None = [] if history else None
        self._looked_s = self._flock_sought_s = -np.inf
        self._grey: np.ndarray | None = None
        self._dense_from: int | None = None

    @property
    def other_classes(self) -> list[str]:
        return sorted(self._objects.others) if self._objects else []

    @property
    def notes(self) -> list[str]:
        notes = []
        if self._dense_from is not None:
            notes.append(
                f"a flock in frame {self._dense_from} is too dense to count: most of its birds have no track"
            )
        if self._specks and self._specks.has_seen_snow:
            notes.append("specks that fall together all over the picture were left out as snow or rain")
        return notes

    def step(self, frame: Frame, number: int, motion: CameraMotion, taken: np.ndarray) -> Tracks:
        """`number` is the frame's in the history. `taken` (N, 4) are the given targets' boxes."""
        if self._objects is None:
            self._objects = ObjectFinder(
                self._classes, self._start_score, not self.detects_always, motion.turn_px
            )
            self._specks = SpeckFinder(self._settings, motion.turn_px) if BIRD in self._classes else None
        taken = with_copies(taken, motion.turn_px)
        if self._specks is None:
            found = self._detect(frame, self._objects, motion)
            return self._tracks(self._objects.step(frame, found, number, motion, taken), number)
        grey = to_grey(frame.image)
        with ThreadPoolExecutor(1) as aside:
            sought = aside.submit(_specks_in, grey, motion.turn_px)
            self._watch_for_flocks(frame.time_s, grey, number, motion)
            found = self._detect(frame, self._objects, motion)
            if found is not None and not self.detects_always:
                found = self._without_specks(found, sought.result())
            live = self._objects.step(frame, found, number, motion, taken)
        specks = sought.result()
        claimed = with_copies(
            np.vstack([taken, *(box_around(centre_of(box), CLAIMED * box[2:]) for _, box in live)]),
            motion.turn_px,
        )
        specks = specks[inside(specks.xy, to_corners(claimed)).sum(axis=1) == 0]
        return self._tracks(live + self._specks.step(frame.time_s, grey, specks, number, motion), number)

    def finish(self, history: History) -> list[Paths]:
        """Each target's rows, from its first detection: that is some frames before `step` first gave it."""
        kept = [tracklet for tracklet in self._confirmed or [] if not tracklet.is_clutter]
        fragments = [Fragment.of(tracklet, history.frames[-1]) for tracklet in kept]
        targets = join_fragments([each for each in fragments if each], history)
        if self.detects_always:
            targets = [each for each in targets if not is_doubtful(each, self._start_score)]
        sure_score = self._start_score + (1 - self._start_score) / 4
        return [filled_rows(each, history) for each in targets if not is_fixture(each, history, sure_score)]

    def _detect(self, frame: Frame, objects: ObjectFinder, motion: CameraMotion) -> Detections | None:
        """None in a frame that the detector passes over."""
        if frame.detections is None and not self.detects_always:
            waited_s = frame.time_s - self._looked_s
            is_busy = waited_s >= BUSY_S and (objects.is_following or motion.largest_change_px() >= LARGE_PX)
            if not (is_busy or waited_s >= (UNSURE_S if objects.is_unsure else QUIET_S)):
                return None
            self._looked_s = frame.time_s
            frame = self._perception(replace(frame, images=[frame.image[:, : motion.turn_px]]))
        return frame.detections[0] if frame.detections else Detections.none()

    def _without_specks(self, found: Detections, specks: Specks) -> Detections:
        """A small thing that stands out is followed as a speck, and named by its wingbeat."""
        is_small = (found.boxes[:, 2:] - found.boxes[:, :2]).max(axis=1) < LARGE_PX
        stands_out = inside(specks.xy[specks.salience > self._settings.speck_salience / 3], found.boxes).any(
            axis=0
        )
        return found[~(is_small & stands_out)]

    def _watch_for_flocks(self, time_s: float, grey: np.ndarray, number: int, motion: CameraMotion) -> None:
        if (
            self._grey is not None
            and self._dense_from is None
            and time_s - self._flock_sought_s >= FLOCK_EVERY_S
        ):
            self._flock_sought_s = time_s
            self._dense_from = number if shows_dense_flock(self._grey, grey, motion.new_from_old) else None
        self._grey = grey

    def _tracks(self, live: list[tuple[Tracklet, np.ndarray]], number: int) -> Tracks:
        estimates = {}
        for tracklet, box in live:
            if tracklet.target is None:
                tracklet.target = next(self._ids)
                if self._confirmed is not None:
                    tracklet.keep_all()
                    self._confirmed.append(tracklet)
            last = tracklet.sightings[-1]
            is_seen = last.frame == number
            estimates[tracklet.target] = Estimate(
                box, last.score if is_seen else 0.0, not is_seen, label=tracklet.label
            )
        return tracks_of(dict(sorted(estimates.items())))


def _specks_in(grey: np.ndarray, turn_px: int | None) -> Specks:
    specks = find_specks(grey, FAINTEST)
    return specks[to_middle(specks.xy[:, 0], turn_px) == 0]


def _check_classes(wanted: set[str], detector: AnyDetector | None) -> None:
    """A caller's own detector does not say what it knows."""
    if detector is None and wanted != {BIRD}:
        raise TiepointError(f"finding {', '.join(sorted(wanted - {BIRD}))} needs a detector")
    if isinstance(detector, NetworkDetector):
        known = sorted(
            {coco_name(name) for name in detector.classes} - {"n/a", "background", "__background__"}
        )
        for name in sorted(wanted - set(known)):
            offered = get_close_matches(name, known, cutoff=0.75) or known
            raise TiepointError(
                f"the detector {detector.name} has no class {name!r}; it has {', '.join(offered)}"
            )
