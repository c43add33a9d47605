"""Pair the items of several streams by time."""

from collections.abc import Iterable, Iterator, Sequence
from math import inf
from typing import Generic, NamedTuple, TypeVar

from tiepoint.core.errors import TiepointError
from tiepoint.core.times import partner_at

Item = TypeVar("Item")
GAP_S = 1.0


class Reach(NamedTuple):
    """A partner may be half a frame of the fastest stream away, but this within bounds."""

    least_s: float
    most_s: float


STEREO_REACH = Reach(0.0, 0.05)
DEPTH_REACH = Reach(0.04, 0.1)  # One dropped depth frame at 30 fps leaves its neighbours in reach.


def synchronise(
    streams: Sequence[Iterable[tuple[float, Item]]], name: object, reach: Reach | None = None
) -> Iterator[tuple[float, list[Item | None]]]:
    """Times on the streams' common clock, each with every stream's nearest item, or None.

    With `reach`, the times are the first stream's. Without, the streams are a rig's cameras: while the first
    has no frames the next sets the pace, and a frame stands in for up to `GAP_S`.
    A stream's fault is raised after all that can be paired without the rest of it.
    """
    held = [_Stream(iter(stream)) for stream in streams]
    has_met = len(held) == 1
    for time_s, items in _within_reach(held, reach) if reach else _of_a_rig(held):
        has_met = has_met or sum(item is not None for item in items) > 1
        if not has_met and sum(stream.after is not None for stream in held) < 2:
            break
        yield time_s, items
    if fault := next((stream.fault for stream in held if stream.fault), None):
        raise fault
    if not has_met:
        starts = " and ".join(f"{stream.start_s:.2f}" for stream in held)
        raise TiepointError(f"{name}: have no moment in common: their clocks start at {starts} s")


class _Stream(Generic[Item]):
    """The items just before and after the present."""

    def __init__(self, items: Iterator[tuple[float, Item]]) -> None:
        self._items = items
        self.fault: TiepointError | None = None
        self.least_step_s = inf
        self.before: tuple[float, Item] | None = None
        self.after = next(items, None)
        self.start_s = self.after[0] if self.after else inf

    def advance(self, time_s: float = inf, most: float = inf) -> None:
        """Past the items up to a time, or past `most` of them."""
        while self.after and self.after[0] <= time_s and most > 0:
            self.before = self.after
            most -= 1
            try:
                self.after = next(self._items, None)
            except TiepointError as error:
                self.after = None
                self.fault = error
            if self.after:
                self.least_step_s = min(self.least_step_s, self.after[0] - self.before[0] or inf)

    def nearest(self, time_s: float, reach_s: float) -> Item | None:
        return partner_at(time_s, [each for each in (self.before, self.after) if each], reach_s)


def _within_reach(held: list[_Stream[Item]], reach: Reach) -> Iterator[tuple[float, list[Item | None]]]:
    leader, *others = held
    while leader.after:
        time_s, item = leader.after
        leader.advance(most=1)
        for stream in others:
            stream.advance(time_s)
        half_step_s = min(stream.least_step_s for stream in held) / 2
        reach_s = min(max(half_step_s, reach.least_s), reach.most_s)
        partners = [stream.nearest(time_s, reach_s) for stream in others]
        if any(stream.fault and found is None for stream, found in zip(others, partners, strict=True)):
            return
        yield time_s, [item, *partners]


def _of_a_rig(held: list[_Stream[Item]]) -> Iterator[tuple[float, list[Item | None]]]:
    shown: list[Item | None] = [None] * len(held)
    while coming := [stream.after[0] for stream in held if stream.after]:
        time_s = next(each for each in coming if each <= min(coming) + GAP_S)
        items = []
        for stream in held:
            stream.advance(time_s)
            step_s = stream.least_step_s if stream.least_step_s < inf else 0
            is_running = stream.before and stream.after
            items.append(stream.nearest(time_s, max(GAP_S, step_s) if is_running else max(step_s / 2, 0.025)))
        if any(new is not None and new is not old for new, old in zip(items, shown, strict=True)):
            yield time_s, items
        shown = items
