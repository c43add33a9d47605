"""Follow targets through frames: those that the caller gives, and those that it finds itself."""

from collections.abc import Sequence
from dataclasses import replace
from itertools import count
from typing import Any

import numpy as np

from tiepoint.core.errors import TiepointError
from tiepoint.core.frame import Frame
from tiepoint.core.perception import AnyDetector, AnyExtractor, Perception
from tiepoint.core.turn import widened
from tiepoint.tracking.finder import Finder
from tiepoint.tracking.given import GivenTargets
from tiepoint.tracking.history import History, Moment, Record
from tiepoint.tracking.methods import METHODS, TrackingMethod
from tiepoint.tracking.motion import CameraMotion
from tiepoint.tracking.paths import LivePaths, with_hindsight
from tiepoint.tracking.prompts import check_prompt
from tiepoint.tracking.results import Paths, Tracks, tracks_of
from tiepoint.tracking.settings import TrackSettings


class Tracker:
    """Follows the targets given to `add`, and with a `detector` or `classes` finds its own.

    Args:
        detector: Any callable from a list of images to a `Detections` for each.
        classes: The detector's labels to follow; without them, all. With `bird` among them, birds too
            small for a detector are found by their motion, which needs no detector.
        method: How given targets are followed: `default`, `fast`, `paper` or `meanshift`.
        extractor: Replaces SURF in the paper's method.
        device: Where the default method's network runs: `auto`, `cpu`, `cuda` or `cuda:N`.
        masks: Whether results carry the given targets' masks. Only the default method has them.
        history: False keeps nothing for `finish`, so that memory does not grow with time.

    Example:
        >>> bird = np.random.default_rng(0).integers(0, 128, (40, 40), np.uint8)
        >>> skies = [np.pad(bird, ((50, 50), (x, 160 - x)), constant_values=220) for x in (60, 64, 68)]
        >>> tracker = Tracker(method="fast")
        >>> tracker.add(Frame(0.0, [skies[0]]), (60, 50, 40, 40))
        1
        >>> tracks = [tracker.step(Frame(n / 25, [skies[n]])) for n in (1, 2)]
        >>> round(tracks[-1].boxes[0, 0] / 4), tracks[-1].lost.tolist()
        (17, [False])
    """

    def __init__(
        self,
        detector: AnyDetector | None = None,
        classes: Sequence[str] | None = None,
        *,
        method: str = "default",
        settings: TrackSettings | None = None,
        extractor: AnyExtractor | None = None,
        device: str = "auto",
        masks: bool = False,
        history: bool = True,
    ) -> None:
        settings = settings or TrackSettings()
        following: TrackingMethod = METHODS.make(
            method,
            settings,
            extractor=extractor,
            masks=masks or None,
            **METHODS[method].offered(device=device),
        )
        self._ids = count(1)
        self._given = GivenTargets(following)
        self._finder = None
        if detector or classes:
            self._finder = Finder(detector, classes, settings, self._ids, history)
        self._found = tracks_of({})
        self._motion = CameraMotion()
        self._live_paths = LivePaths()
        self._records: list[Record] | None = [] if history else None
        self._last: Frame | None = None
        self._canvas: Frame
        """The last frame as followers see it, which is widened if it wraps."""
        self._moment: Moment
        self._tracks: Tracks
        streamed = detector if self._finder and self._finder.detects_always else None
        self.perception = Perception(streamed, following.extractor, batch=settings.detector.batch, views=1)
        self.about: dict[str, Any] = {
            "method": method,
            **Perception(detector).about,
            "settings": settings.model_dump(exclude={"detector": {"model"}} if detector else {"detector"}),
        }

    @property
    def other_classes(self) -> list[str]:
        """What the detector has seen besides `classes`."""
        return self._finder.other_classes if self._finder else []

    @property
    def notes(self) -> list[str]:
        """What a reader of the results so far must know."""
        return self._finder.notes if self._finder else []

    def add(self, frame: Frame, box: Sequence[float] | np.ndarray, target: int | None = None) -> int:
        """Follow what a box (x, y, w, h) or a point (x, y) holds in `frame`. Returns the target's id.

        `frame` is the last one stepped or the next, and need not be stepped as well. With the id of an
        earlier `target`, that one is corrected.
        """
        prompt = np.asarray(box, float)
        check_prompt(prompt, _checked(frame).image)
        if target is not None and target not in self._given:
            raise TiepointError(f"target {target}: no such target was given, so it cannot be corrected")
        self.step(frame)
        target = target or next(self._ids)
        self._given.start(target, self._canvas, prompt, self._motion.turn_px)
        self._record()
        return target

    def step(self, frame: Frame) -> Tracks:
        """Where each target is in this frame."""
        if self._is_last(_checked(frame)):
            return self._tracks
        frame = self.perception(replace(frame, images=[frame.image.copy()]))
        frame.require_size((self._last or frame).size)
        canvas = replace(frame, images=[widened(frame.image)], depth_m=None) if frame.wraps else frame
        self._motion.step(frame, canvas.image, np.vstack([self._given.held(), self._found.held()]))
        moment = Moment(frame.index, float(frame.time_s), np.eye(3))
        if self._last:
            moment = self._moment.next(frame.index, frame.time_s, self._motion.new_from_old)
        self._given.step(canvas, self._motion)
        if self._finder:
            self._found = self._finder.step(canvas, moment.frame, self._motion, self._given.held())
        self._last, self._canvas, self._moment = frame, canvas, moment
        self._record()
        return self._tracks

    def finish(self) -> Paths:
        """The tracks of all completed steps, with hindsight: found targets' fragments are joined, their gaps
        filled and their labels voted, and speeds are smoothed. With no history, there are no rows.
        """
        if self._last is None:
            raise TiepointError("the tracker has seen no frame")
        no_rows = Paths.of(self._last, tracks_of({}))
        if not self._records:
            return no_rows
        history = History(self._records, self._motion.turn_px)
        found = self._finder.finish(history) if self._finder else []
        return with_hindsight(Paths.joined([no_rows, *history.given_paths(), *found]), history)

    def _is_last(self, frame: Frame) -> bool:
        last = self._last
        is_same_instant = last and (last.time_s, last.index) == (frame.time_s, frame.index)
        return bool(last and is_same_instant and np.array_equal(last.image, frame.image))

    def _record(self) -> None:
        """Makes the last frame's result, or makes it anew. Until then `finish` knows nothing of the frame."""
        given = tracks_of(self._given.estimates)
        tracks = self._live_paths.step(
            Tracks.joined([given, self._found]), self._moment, self._motion.turn_px
        )
        self._tracks = replace(tracks, masks=given.masks)
        if self._records is not None:
            kept = {target: replace(one, mask=None) for target, one in self._given.estimates.items()}
            is_recorded = bool(self._records) and self._records[-1][0] is self._moment
            self._records[len(self._records) - is_recorded :] = [(self._moment, kept)]


def _checked(frame: Frame) -> Frame:
    if not isinstance(frame, Frame):
        raise TiepointError("a tracker takes frames, as in Frame(time_s, [image])")
    return frame
