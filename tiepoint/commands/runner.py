"""The one runner: it joins a source, a job and sinks, and puts their files into place."""

from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from contextlib import ExitStack, closing, contextmanager, nullcontext, suppress
from pathlib import Path
from typing import Any, TypeVar

from tiepoint.commands.sinks import Sink
from tiepoint.core.errors import TiepointError
from tiepoint.core.frame import Frame
from tiepoint.core.job import Job
from tiepoint.core.scores import Scores
from tiepoint.io.outputs import atomic_directory, refuse_to_replace, write_metrics
from tiepoint.runtime.progress import progress
from tiepoint.runtime.threads import prefetch
from tiepoint.sources.base import Source

Step = TypeVar("Step")
Final = TypeVar("Final")
Value = TypeVar("Value")
MOST_FAULTS_NAMED = 3
PERCEIVED_AHEAD = 16  # Frames: enough for the job to go on while the detector takes its next batch.
IDLE_AHEAD = 2


class Run:
    """One command's work. Its files go into `folder`, and appear in `output` when it ends.

    `faults` are those that the work outlived, such as a damaged last frame.
    """

    def __init__(self, folder: Path, output: Path) -> None:
        self.folder = folder
        self.output = output
        self.faults: list[str] = []

    def feed(self, source: Source, job: Job[Step, Final], sinks: Sequence[Sink[Step]]) -> Final:
        """Step the job through the frames, hand each result to the sinks, and finish it.

        Perception, the job and the sinks have a thread each. Ctrl-C is how a live source ends.
        """
        ahead = 1 if source.is_live else IDLE_AHEAD if job.perception.is_idle else PERCEIVED_AHEAD
        with ExitStack() as stack:
            for sink in sinks:
                stack.callback(sink.close)
            readable = self._until_damaged(source)
            frames = stack.enter_context(
                closing(prefetch(job.perception.stream(readable, source.is_live), ahead))
            )
            # The source is closed first, or a camera that is down would hold the threads.
            results = ((frame, job.step(frame)) for frame in frames)
            steps = stack.enter_context(closing(prefetch(results, min(ahead, 4), source.close)))
            count = 0
            with suppress(KeyboardInterrupt) if source.is_live else nullcontext():
                for frame, result in progress(steps, source.name, source.count):
                    for sink in sinks:
                        sink.add(frame, result)
                    count += 1
            if not count:
                raise KeyboardInterrupt
        return job.finish()

    def optional(self, read: Callable[[], Value]) -> Value | None:
        """What the result does not depend on, such as its truth: if that is broken, the work still stands."""
        try:
            return read()
        except (TiepointError, OSError) as error:
            self.faults.append(str(error))
            return None

    def report(self, scores: Scores, about: Mapping[str, Any], notes: Iterable[str] = ()) -> dict[str, Any]:
        """Write `metrics.json`, and return its content."""
        lines = [*notes, *dict.fromkeys(self.faults)]
        return write_metrics(self.folder, scores, {**about, **({"notes": lines} if lines else {})})

    def _until_damaged(self, source: Source) -> Iterator[Frame]:
        frame = None
        try:
            for frame in source:
                yield frame
        except (TiepointError, OSError) as error:
            if frame is None:
                raise
            self.faults.append(f"{error}, so the results end at frame {frame.index}")


@contextmanager
def running(output: str | Path, job: str, inputs: Iterable[Path], writes: Iterable[str]) -> Iterator[Run]:
    """A `Run` into `output`. Faults that it outlived are raised once its files are in place.

    `writes` has patterns for the files to come, so that one of the user's in their way is named at once.
    """
    inputs = list(inputs)
    with atomic_directory(output, job, inputs) as folder:
        refuse_to_replace(Path(output), [*writes, "metrics.json"], inputs)
        run = Run(folder, Path(output))
        yield run
    if faults := list(dict.fromkeys(run.faults))[:MOST_FAULTS_NAMED]:
        raise TiepointError(f"{'; '.join(faults)}; what was good is in {output}")
