"""Follow targets through frames: those that the caller gives, and those that it finds itself."""

from collections.abc import Sequence
from dataclasses import replace
from itertools import count
from typing import Any

import numpy as np

from tiepoint.core.errors import TiepointError
from tiepoint.core.frame import Frame
from tiepoint.core.perception import AnyDetector, AnyExtractor, Perception
from tiepoint.tracking.finder import Finder
from tiepoint.tracking.methods import METHODS, Follower, TrackingMethod
from tiepoint.tracking.motion import CameraMotion
from tiepoint.tracking.paths import History, with_speeds
from tiepoint.tracking.prompts import check_prompt
from tiepoint.tracking.results import Estimate, Paths, Tracks, tracks_of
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
        sparing: For a slow detector and the class `bird` alone: run it only while it sees a large bird,
            when something large starts to move, and at long intervals.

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
        sparing: bool = False,
    ) -> None:
        settings = settings or TrackSettings()
        self._method: TrackingMethod = METHODS.make(
            method,
            settings,
            extractor=extractor,
            masks=masks or None,
            **METHODS[method].offered(device=device),
        )
        self._ids = count(1)
        self._finder = (
            Finder(detector, classes, settings, self._ids, sparing) if detector or classes else None
        )
        self._followers: dict[int, Follower] = {}
        self._estimates: dict[int, Estimate] = {}
        self._found = tracks_of({})
        self._motion = CameraMotion()
        self._history = History()
        self._last: Frame | None = None
        streamed = detector if self._finder and self._finder.detects_always else None
        self.perception = Perception(streamed, self._method.extractor, batch=settings.detector.batch, views=1)
        self.about: dict[str, Any] = {
            "method": method,
            **Perception(detector).about,
            "settings": settings.model_dump(exclude={"detector": {"model"}} if detector else {"detector"}),
        }

    @property
    def other_classes(self) -> list[str]:
        """What the detector has seen besides `classes`."""
        return sorted(self._finder.objects.others) if self._finder else []

    def add(self, frame: Frame, box: Sequence[float] | np.ndarray, target: int | None = None) -> int:
        """Follow what a box (x, y, w, h) or a point (x, y) holds in `frame`. Returns the target's id.

        `frame` is the last one stepped or the next, and need not be stepped as well. With the id of an
        earlier `target`, that one is corrected.
        """
        frame = self._advance(frame)
        prompt = np.asarray(box, float)
        check_prompt(prompt, frame.image)
        if target is None:
            target = next(self._ids)
        elif target not in self._followers:
            raise TiepointError(f"target {target}: no such target was given, so it cannot be corrected")
        self._followers[target], first = self._method.start(frame, prompt)
        self._estimates[target] = replace(first, has_jumped=True)
        self._history.tracks[-1] = tracks_of(self._estimates)[:]
        return target

    def step(self, frame: Frame) -> Tracks:
        """Where each target is in this frame."""
        self._advance(frame)
        return self._tracks()

    def finish(self) -> Paths:
        """All frames' tracks, with paths and speeds. Found targets' fragments are joined and gaps filled."""
        if self._last is None:
            raise TiepointError("the tracker has seen no frame")
        found = self._finder.finish(self._history) if self._finder else []
        return with_speeds(Paths.joined([self._history.paths(), *found]))

    def _advance(self, frame: Frame) -> Frame:
        if not isinstance(frame, Frame):
            raise TiepointError("a tracker takes frames, as in Frame(time_s, [image])")
        last = self._last
        is_same_instant = last and (last.time_s, last.index) == (frame.time_s, frame.index)
        if last and is_same_instant and np.array_equal(last.image, frame.image):
            return last
        frame = self.perception(replace(frame, images=[frame.image.copy()]))
        frame.require_size((last or frame).size)
        self._motion.step(frame.image, np.vstack([self._held_boxes(), self._found.boxes[~self._found.lost]]))
        for target, follower in self._followers.items():
            self._estimates[target] = follower.step(frame, self._motion, self._held_boxes(but=target))
        self._history.add(frame.index, frame.time_s, tracks_of(self._estimates), self._motion.new_from_old)
        if self._finder:
            self._found = self._finder.step(frame, self._history.frames[-1], self._motion, self._held_boxes())
        self._last = frame
        return frame

    def _held_boxes(self, but: int | None = None) -> np.ndarray:
        boxes = [one.box for target, one in self._estimates.items() if target != but and not one.lost]
        return np.reshape(boxes, (-1, 4))

    def _tracks(self) -> Tracks:
        given = tracks_of(self._estimates)
        return replace(Tracks.joined([given, self._found]), masks=given.masks)
