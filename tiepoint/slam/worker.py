"""Where mapping runs: at once, which repeats byte for byte, or in a thread between frames."""

import threading
import time
from collections import deque
from collections.abc import Callable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import contextmanager
from typing import NamedTuple

MOST_PENDING = 16
SLACK_S = 0.03  # By how much frames may come early before `step` waits for the thread.


class _Pending(NamedTuple):
    future: Future[None]
    footage_s: float
    clock_s: float


class Worker:
    """Runs each job as it is submitted."""

    @contextmanager
    def tracking(self, time_s: float) -> Iterator[None]:
        """Holds the map for the frame at `time_s`."""
        yield

    @contextmanager
    def released(self) -> Iterator[None]:
        """Lets go of the map, for work on copies. Frames may be tracked meanwhile."""
        yield

    def pause(self) -> None:
        """Let a waiting frame go first."""
        with self.released():
            pass

    def submit(self, job: Callable[[], None]) -> None:
        job()

    def drain(self) -> None:
        """Wait for all jobs."""

    @property
    def is_idle(self) -> bool:
        return True


class BackgroundWorker(Worker):
    """One lock guards the map. A job holds it in short stretches, and a frame waits for one of them only."""

    def __init__(self) -> None:
        self._pool = ThreadPoolExecutor(1, "mapping")
        self._pending: deque[_Pending] = deque()
        self._map = threading.Lock()
        self._turnstile = threading.Lock()  # Locks are not fair: whoever waits for the map holds this.
        self._time_s = 0.0

    @contextmanager
    def tracking(self, time_s: float) -> Iterator[None]:
        self._time_s = time_s
        self._collect()
        with self._holding():
            yield

    @contextmanager
    def released(self) -> Iterator[None]:
        self._map.release()
        try:
            yield
        finally:
            self._acquire()

    def submit(self, job: Callable[[], None]) -> None:
        def run() -> None:
            with self._holding():
                job()

        self._pending.append(_Pending(self._pool.submit(run), self._time_s, time.monotonic()))

    def drain(self) -> None:
        with self.released():
            while self._pending:
                self._pending.popleft().future.result()

    @property
    def is_idle(self) -> bool:
        return all(each.future.done() for each in self._pending)

    def _collect(self) -> None:
        """Raise what a job raised. Frames that come faster than they were filmed must not starve the jobs."""
        while self._pending:
            future, footage_s, clock_s = self._pending[0]
            early_s = (self._time_s - footage_s) - (time.monotonic() - clock_s) - SLACK_S
            try:
                future.exception(None if len(self._pending) > MOST_PENDING else max(early_s, 0))
            except TimeoutError:
                return
            self._pending.popleft().future.result()

    @contextmanager
    def _holding(self) -> Iterator[None]:
        self._acquire()
        try:
            yield
        finally:
            self._map.release()

    def _acquire(self) -> None:
        with self._turnstile:
            self._map.acquire()
