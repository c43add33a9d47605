"""Targets as the user writes them, `[ID=]X,Y[,W,H][@FRAME]`, and the job that gives them to a tracker."""

import re
from collections.abc import Sequence
from dataclasses import dataclass, replace
from numbers import Number
from typing import Any

import numpy as np

from tiepoint.core.errors import TiepointError
from tiepoint.core.frame import Frame
from tiepoint.io.text import split_fields
from tiepoint.tracking.boxes import check_box
from tiepoint.tracking.prompts import check_prompt
from tiepoint.tracking.results import Paths, Tracks
from tiepoint.tracking.tracker import Tracker

_WRITTEN = re.compile(r"\s*(?:(\d+)\s*=)?[\s(\[]*(.*?)[\s)\]]*(?:@\s*(\d+))?\s*", re.DOTALL)


@dataclass(frozen=True)
class WrittenTarget:
    """A box (4,) or a point (2,) in one frame. With `corrects`, it is that earlier target's."""

    place: np.ndarray
    frame: int
    corrects: int | None = None


def parse_prompts(given: Any, kind: str, start: int) -> list[WrittenTarget]:
    """One or several of a `kind`, `box` or `point`. Without a frame of its own, each is in frame `start`."""
    if given is None:
        return []
    is_several = not isinstance(given, str) and len(given) > 0 and not isinstance(given[0], Number)
    return [_parse(each, kind, start) for each in (given if is_several else [given])]


def _parse(given: Any, kind: str, start: int) -> WrittenTarget:
    count, shape = (4, "four numbers X,Y,W,H") if kind == "box" else (2, "two numbers X,Y")
    written = _WRITTEN.fullmatch(given) if isinstance(given, str) else None
    try:
        values = np.array(split_fields(written[2]) if written else given, float)
        prompt = WrittenTarget(np.asarray_chkfinite(values.reshape(count)), start)
    except ValueError:
        raise TiepointError(f"{kind} {given}: expected {shape}") from None
    if written:
        prompt = replace(
            prompt, frame=int(written[3] or start), corrects=int(written[1]) if written[1] else None
        )
    if prompt.frame < start:
        raise TiepointError(f"{kind} {given}: its frame comes before the first that is read, {start}")
    return prompt


class PromptedTracker:
    """Gives a tracker each prompt when its frame comes. `waiting` are those whose frame has not."""

    def __init__(self, tracker: Tracker, prompts: Sequence[WrittenTarget]) -> None:
        self.perception = tracker.perception
        self.waiting = sorted(prompts, key=lambda prompt: (prompt.frame, prompt.corrects is not None))
        self._tracker = tracker
        self._has_begun = False

    def step(self, frame: Frame) -> Tracks:
        if not self._has_begun:  # What can be refused is refused before the work.
            for prompt in self.waiting:
                _check_inside(prompt.place, frame.image)
            self._has_begun = True
        while self.waiting and self.waiting[0].frame <= frame.index:
            prompt = self.waiting.pop(0)
            self._tracker.add(frame, prompt.place, prompt.corrects)
        return self._tracker.step(frame)

    def finish(self) -> Paths:
        return self._tracker.finish()


def _check_inside(place: np.ndarray, image: np.ndarray) -> None:
    """Whether a box shows anything can be told only in its own frame."""
    (check_box if len(place) == 4 else check_prompt)(place, image)
