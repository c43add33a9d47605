"""Decide when each view is looked at, and keep a slow detector from holding up live pictures."""

import threading
import time
from collections import deque
from collections.abc import Callable, Mapping

import numpy as np

from tiepoint.site.cameras import Viewed
from tiepoint.site.floor import Floor
from tiepoint.site.observer import Look

ROUND_S = 0.3  # A live look takes only as many views as fit into this, so that its events are prompt.
LOAD_WINDOW_S = 10.0
OVERLOADED_SHARES = (0.9, 0.75)  # Of the pictures that were due, at which an overload ends and begins.

Looker = Callable[[float, Mapping[str, Viewed], Floor, float], Look]


class Schedule:
    """Looks at every view that is due, at once. So a recording gives the same result on any machine."""

    def __init__(self, look: Looker, looks_per_s: float) -> None:
        self.is_overloaded = False
        self._look = look
        self._period_s = 1 / looks_per_s
        self._due_s: dict[str, float] = {}
        self._offered: dict[str, np.ndarray | None] = {}
        self._looked_s: dict[str, float] = {}
        self._intervals_s: dict[str, float] = {}
        self._last_s = -np.inf

    @property
    def looks_per_s(self) -> float:
        """Of the view that is looked at least often."""
        return 1 / max(self._intervals_s.copy().values(), default=np.inf)

    def step(self, time_s: float, views: Mapping[str, Viewed], floor: Floor) -> list[Look]:
        """The looks that were finished since the last step. With no picture to look at, targets still end."""
        due = {name: view for name, view in views.items() if self._is_due(name, view, time_s)}
        if not due and time_s - self._last_s < 2 * self._period_s:
            return self._finished()
        self._last_s = time_s
        return self._take(time_s, due, floor)

    def close(self) -> None:
        """End any thread."""

    def _is_due(self, name: str, view: Viewed, time_s: float) -> bool:
        if not view.is_usable:
            self._looked_s.pop(name, None)
            self._intervals_s.pop(name, None)
            return False
        if view.picture is self._offered.get(name) or time_s < self._due_s.get(name, -np.inf):
            return False
        self._offered[name] = view.picture
        self._due_s[name] = max(self._due_s.get(name, -np.inf), time_s - self._period_s / 2) + self._period_s
        return True

    def _take(self, time_s: float, due: Mapping[str, Viewed], floor: Floor) -> list[Look]:
        for name in due:
            if interval_s := time_s - self._looked_s.get(name, time_s):
                self._intervals_s[name] = 0.8 * self._intervals_s.get(name, interval_s) + 0.2 * interval_s
            self._looked_s[name] = time_s
        interval_s = max(self._intervals_s.copy().values(), default=self._period_s)
        return [self._look(time_s, due, floor, interval_s)]

    def _finished(self) -> list[Look]:
        return []


class LiveSchedule(Schedule):
    """Looks in a thread, at the latest picture of the views that have waited longest. It never queues."""

    def __init__(self, look: Looker, looks_per_s: float) -> None:
        super().__init__(look, looks_per_s)
        self._waiting: dict[str, Viewed] = {}
        self._latest: tuple[float, Floor] | None = None
        self._has_news = threading.Condition()
        self._looks: deque[Look] = deque()
        self._outcomes: deque[tuple[float, bool]] = deque()
        self._error: Exception | None = None
        self._is_closed = False
        self._thread = threading.Thread(target=self._work, name="looks", daemon=True)
        self._thread.start()

    def close(self) -> None:
        with self._has_news:
            self._is_closed = True
            self._has_news.notify()
        self._thread.join()

    def _take(self, time_s: float, due: Mapping[str, Viewed], floor: Floor) -> list[Look]:
        with self._has_news:
            self._outcomes.extend((time_s, name not in self._waiting) for name in due)
            self._waiting.update(due)  # A view keeps its place in the line, with a newer picture.
            self._latest = time_s, floor
            self._has_news.notify()
        self._judge_load(time_s)
        return self._finished()

    def _finished(self) -> list[Look]:
        if self._error:
            raise self._error
        return [self._looks.popleft() for _ in range(len(self._looks))]

    def _judge_load(self, time_s: float) -> None:
        if self._outcomes and time_s - self._outcomes[0][0] > LOAD_WINDOW_S / 2:
            share = np.mean([was_free for _, was_free in self._outcomes])
            self.is_overloaded = bool(share < OVERLOADED_SHARES[0 if self.is_overloaded else 1])
        while self._outcomes and time_s - self._outcomes[0][0] > LOAD_WINDOW_S:
            self._outcomes.popleft()

    def _work(self) -> None:
        most = 1
        while True:
            with self._has_news:
                self._has_news.wait_for(lambda: self._latest or self._is_closed)
                if self._is_closed or self._latest is None:
                    return
                time_s, floor = self._latest
                due = {name: self._waiting.pop(name) for name in list(self._waiting)[:most]}
                self._latest = self._latest if self._waiting else None
            began_s = time.monotonic()
            try:
                self._looks.extend(super()._take(time_s, due, floor))
            except Exception as error:
                self._error = error
                return
            if due:
                most = max(1, int(ROUND_S * len(due) / max(time.monotonic() - began_s, 1e-3)))
