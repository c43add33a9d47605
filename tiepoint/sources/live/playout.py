"""When each frame of a live stream is handed on: a jitter buffer, which follows the stream's own stamps."""

from collections import deque
from collections.abc import Callable
from math import inf
from statistics import median
from typing import NamedTuple

CATCH_UP = 1.25  # A burst is played so much faster than it was filmed, so that its delay wears off.
STEADY = 1.01  # For a stream that always comes in bursts, as HLS does. Its delay is what bridges them.
LONGEST_PAUSE_S = 1.0
SETTLE_S = 2.0  # The most time that is spent on what a server had queued before the call.
JUMP_S = 10.0  # A stamp that gains more than this on our clock in one step was set anew.
MOST_GAINED_S = 15.0  # A backlog that outlasts so much catching up is a clock that runs fast.
DRIFT = 5e-4  # More than two crystals differ by.
SLOWEST_PACE = 1.1  # Cheap cameras send a little slower than their stamps say. Beyond this it is a backlog.
PACED_FRAMES = 50


class Stamp(NamedTuple):
    """A frame's times. `taken_s` and `release_s` are on our clock."""

    own_s: float
    clock: object
    """The own times of two frames can be compared only if they share this."""
    taken_s: float
    """When it left its camera, to judge by the quickest delivery."""
    release_s: float


class Playout:
    """For one connection. Without a `speed`, the stream has no stamps, and arrival stands in for them."""

    def __init__(self, speed: float | None, note: Callable[[str], None]) -> None:
        self._speed = speed
        self._note = note
        self._last: Stamp | None = None
        self._settle_by_s = inf
        self._is_settled = False
        self._gained_s = 0.0
        self._paces: deque[float] = deque(maxlen=PACED_FRAMES)

    def __call__(self, own_s: float, now_s: float) -> Stamp | None:
        """None for a frame of the queue that a server sends first, which would only delay all later ones."""
        if self._speed is None:
            return Stamp(now_s, self, now_s, now_s)
        last = self._last
        self._settle_by_s = min(self._settle_by_s, now_s + SETTLE_S)
        if last is None or self._breaks(own_s - last.own_s, now_s - last.release_s):
            self._last = Stamp(own_s, object(), now_s, now_s)
            self._is_settled |= last is not None and own_s == last.own_s
        else:
            step_s = own_s - last.own_s
            self._is_settled |= now_s - last.release_s > step_s / 2
            self._paces.append((now_s - last.release_s) / step_s)
            pace = min(max(median(self._paces), 1 + DRIFT), SLOWEST_PACE)
            taken_s = min(last.taken_s + step_s * pace, now_s)
            self._last = Stamp(own_s, last.clock, taken_s, self._release_s(last, step_s, now_s))
        self._is_settled |= now_s > self._settle_by_s
        return self._last if self._is_settled else None

    def _breaks(self, step_s: float, waited_s: float) -> bool:
        if self._is_settled and step_s < 0:
            self._note("its clock stepped back; the frames' times went on by ours")
        elif self._is_settled and step_s > waited_s + JUMP_S:
            self._note("its clock jumped ahead; the frames' times went on by ours")
        return not 0 < step_s <= waited_s + JUMP_S

    def _release_s(self, last: Stamp, step_s: float, now_s: float) -> float:
        assert self._speed
        paced_s = last.release_s + min(step_s / self._speed, LONGEST_PAUSE_S)
        if not self._is_settled or paced_s <= now_s:
            self._gained_s = 0.0
            return now_s
        self._gained_s += step_s - step_s / self._speed
        if self._gained_s > MOST_GAINED_S:
            self._note("its clock runs fast; the frames are timed by their arrival")
            self._speed = None
        return paced_s
