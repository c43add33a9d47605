"""Pair the frames of several recordings by time."""

from collections.abc import Iterator, Sequence
from itertools import chain

import numpy as np

from tiepoint.io.video import Timed

SHARED_START_S = 10.0
GAP_S = 1.0


class _Recording:
    """The frames just before and after the present."""

    def __init__(self, frames: Iterator[Timed], start: float) -> None:
        self._frames, self._start, self._step_s, self._least_step_s = frames, start, 0.0, np.inf
        self._before: Timed | None = None
        self.after = self._next()

    def nearest(self, time: float, strict: bool) -> np.ndarray | None:
        """None before its start, after its end, and in a gap. If `strict`, one dropped frame is a gap."""
        while self.after and self.after[0] <= time:
            self._before = self.after
            self.after = self._next()
        around = [each for each in (self._before, self.after) if each]
        nearest = min(around, key=lambda each: abs(each[0] - time))
        reach_s = max(GAP_S, self._least_step_s) if len(around) == 2 else max(self._step_s / 2, 0.025)
        if strict:
            reach_s = min(reach_s, self._least_step_s / 2, 0.05)
        return nearest[1] if abs(nearest[0] - time) <= reach_s else None

    def _next(self) -> Timed | None:
        if (frame := next(self._frames, None)) is None:
            return None
        if self._before:
            if frame[0] - self._start < self._before[0]:  # Joined segments, or a clock that was reset.
                self._start = frame[0] - self._before[0] - self._step_s
            self._step_s = frame[0] - self._start - self._before[0]
            self._least_step_s = min(self._least_step_s, self._step_s or np.inf)
        return frame[0] - self._start, frame[1]


def synchronise(
    recordings: Sequence[Iterator[Timed]], *, alike: bool = True, strict: bool = False
) -> Iterator[tuple[float, list[np.ndarray | None]]]:
    """Each of the first recording's frames with the others' nearest, until all have ended.

    While the first has no frames, the next one sets the pace. Recordings that are `alike` in kind and start
    near each other share a clock; otherwise each clock starts at its own first frame.
    """
    firsts = [next(frames) for frames in recordings]
    starts = [time for time, _ in firsts]
    if alike and np.ptp(starts) < SHARED_START_S:
        starts = [min(starts)] * len(starts)
    held = [_Recording(chain([f], rest), s) for f, rest, s in zip(firsts, recordings, starts, strict=True)]
    shown: list[np.ndarray | None] = []
    while coming := [recording.after[0] for recording in held if recording.after]:
        time = next(each for each in coming if each <= min(coming) + GAP_S)
        images = [recording.nearest(time, strict) for recording in held]
        if not shown or any(
            new is not old for new, old in zip(images, shown, strict=True) if new is not None
        ):
            yield time, images
        shown = images
