"""Step a job through a source's frames in a thread of its own, and end it in good order."""

import queue
import signal
import threading
from collections.abc import Generator, Iterator
from contextlib import closing, contextmanager, suppress
from types import FrameType
from typing import Any, Generic, TypeVar

from tiepoint.core.frame import Frame
from tiepoint.core.job import Job
from tiepoint.runtime.threads import prefetch
from tiepoint.sources.base import Source

Step = TypeVar("Step")
PERCEIVED_AHEAD = 16  # Frames: enough for the job to go on while the detector takes its next batch.
IDLE_AHEAD = 2
MOST_RESULTS_WAITING = 4
POLL_S = 0.1


class Feed(Generic[Step]):
    """The results of a job. However it ends, every step that was taken comes out of `results`.

    Attributes:
        error: What the source, the perception or the job raised.
        is_stopping: Any thread, or a signal's handler, may set it. The job then takes no further step.
    """

    def __init__(self, source: Source, job: Job[Step, Any]) -> None:
        self.error: BaseException | None = None
        self.is_stopping = False
        self._source = source
        self._job = job
        self._ahead = 1 if source.is_live else IDLE_AHEAD if job.perception.is_idle else PERCEIVED_AHEAD
        self._waiting: queue.Queue[tuple[Frame, Step] | None] = queue.Queue(
            min(self._ahead, MOST_RESULTS_WAITING)
        )
        self._thread = threading.Thread(target=self._work, name="job", daemon=True)
        self._is_abandoned = False

    def results(self) -> Generator[tuple[Frame, Step] | None, None, None]:
        """Each frame with its result, and None every `POLL_S` while there is none."""
        self._thread.start()
        try:
            while True:
                if self.is_stopping:
                    self._source.close()  # A camera that is down would hold the thread.
                try:
                    done = self._waiting.get(timeout=POLL_S)
                except queue.Empty:
                    yield None
                    continue
                if done is None:
                    break
                yield done
        finally:
            self.is_stopping = self._is_abandoned = True
            self._source.close()
        self._thread.join()

    def _work(self) -> None:
        perceived = self._job.perception.stream(self._readable(), self._source.is_live)
        with closing(prefetch(perceived, self._ahead)) as frames:
            try:
                for frame in frames:
                    if self.is_stopping:
                        break
                    self._hand_over((frame, self._job.step(frame)))
            except BaseException as error:
                self.error = error
            finally:
                self.is_stopping = True
                self._hand_over(None)

    def _readable(self) -> Iterator[Frame]:
        """The source's fault is kept, not raised, so that the frames in the detector's batch are not lost."""
        try:
            for frame in self._source:
                if self.is_stopping:
                    return
                yield frame
        except BaseException as error:
            if not self.is_stopping:
                self.error = error

    def _hand_over(self, done: tuple[Frame, Step] | None) -> None:
        while not self._is_abandoned:
            with suppress(queue.Full):
                return self._waiting.put(done, timeout=POLL_S)


@contextmanager
def deferred_signals(feed: Feed[Any], received: list[int]) -> Iterator[None]:
    """The first Ctrl-C or SIGTERM only stops the feed, and goes into `received`. A second one interrupts.

    A signal that the caller's program handles in its own way is left alone.
    """

    def defer(number: int, _: FrameType | None) -> None:
        received.append(number)
        feed.is_stopping = True
        if len(received) > 1:
            raise KeyboardInterrupt

    is_main = threading.current_thread() is threading.main_thread()
    earlier = {number: signal.getsignal(number) for number in (signal.SIGINT, signal.SIGTERM) if is_main}
    earlier = {n: own for n, own in earlier.items() if own in (signal.SIG_DFL, signal.default_int_handler)}
    for number in earlier:
        signal.signal(number, defer)
    try:
        yield
    finally:
        for number, own in earlier.items():
            signal.signal(number, own)
        for number, own in earlier.items():
            if number in received and own == signal.SIG_DFL:  # It would have ended the program.
                signal.raise_signal(number)
