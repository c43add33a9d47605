"""The time that passes between frames."""

from collections import deque
from statistics import median_low

from tiepoint.core.errors import TiepointError

REMEMBERED = 9


class FrameClock:
    """`elapsed_s` is the last interval, and `usual_s` the median of the recent ones. Both start at 0."""

    def __init__(self) -> None:
        self.time_s: float | None = None
        self.elapsed_s = 0.0
        self.usual_s = 0.0
        self._intervals_s: deque[float] = deque(maxlen=REMEMBERED)

    def step(self, time_s: float) -> None:
        if self.time_s is not None:
            if time_s < self.time_s:
                raise TiepointError(f"the clock steps back, from {self.time_s:.3f} s to {time_s:.3f} s")
            self.elapsed_s = time_s - self.time_s
        if self.elapsed_s:
            self._intervals_s.append(self.elapsed_s)
            self.usual_s = median_low(self._intervals_s)
        self.time_s = float(time_s)
