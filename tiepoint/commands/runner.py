"""The one runner: it joins a source, a job and sinks. Whatever ends a run, what was done is written."""

import math
import time
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from contextlib import ExitStack, closing, contextmanager, suppress
from functools import partial
from pathlib import Path
from typing import Any, TypeVar

from tiepoint.commands.feed import Feed, deferred_signals
from tiepoint.commands.sinks import Observer, Sink, Thinned
from tiepoint.core.errors import TiepointError, VoidError, describe
from tiepoint.core.frame import Frame
from tiepoint.core.job import Job
from tiepoint.core.scores import Scores
from tiepoint.io.fingerprints import Fingerprint, fingerprint_of
from tiepoint.io.folders import OutputFolder
from tiepoint.io.growing_table import GrowingTable
from tiepoint.io.meshes import MESH_FILE, read_mesh
from tiepoint.io.outputs import METRICS, write_metrics
from tiepoint.io.rerun_file import RerunFile
from tiepoint.io.tables import TableWriter
from tiepoint.runtime.progress import expecting, progress
from tiepoint.sources.base import Source

Step = TypeVar("Step")
Final = TypeVar("Final")
Value = TypeVar("Value")
MOST_FAULTS_NAMED = 3
FLUSH_EVERY_S = 1.0
FINGERPRINTED_FRAMES = 4


class Run:
    """One command's work. Its files go into `folder`, which is `output` itself only in a live run.

    Attributes:
        faults: Those that the work outlived, such as a damaged last frame. They make the run fail at its end.
        count: How many frames' results reached the sinks.
        fingerprint: Of a recording's frames, by which `export` knows them again.
        rerun: The file that the option `rerun` names.
    """

    def __init__(self, folder: Path, output: Path, is_live: bool, until_written: ExitStack) -> None:
        self.folder = folder
        self.output = output
        self.is_live = is_live
        self.faults: list[BaseException] = []
        self.count = 0
        self.is_cut_short = False
        self.fingerprint: Fingerprint = {}
        self.rerun: RerunFile | None = None
        self._until_written = until_written
        self._last_frame = 0
        self._source_notes: Sequence[str] = ()
        self._signals: list[int] = []

    def table(self, kind: str, about: Mapping[str, Any]) -> TableWriter:
        """`KIND.parquet`. A live run's can be read while it grows."""
        return (GrowingTable if self.is_live else TableWriter)(self.folder / f"{kind}.parquet", kind, about)

    def recorded(self, show: Callable[[RerunFile, Frame, Step], None]) -> list[Sink[Step]]:
        """The sink behind `rerun`, if it is given."""
        if (file := self.rerun) is None:
            return []

        def record(frame: Frame, result: Step) -> None:
            file.begin(frame)
            show(file, frame, result)

        return [Observer(record)]

    def feed(self, source: Source, job: Job[Step, Final], sinks: Sequence[Sink[Step]]) -> Final:
        """Step the job through the frames, hand each result to the sinks, and finish it.

        Ctrl-C, or a fault in the source, the job or a sink, ends the frames early. The steps that were
        taken still reach the sinks, and the job is finished on them.
        """
        feed = Feed(source, job)
        sampled = Thinned[Frame](FINGERPRINTED_FRAMES)
        sampling = [] if self.is_live else [Observer[Step](lambda frame, _: sampled.add(frame))]
        try:
            with expecting(math.inf if self.is_live else source.expected_count, lambda: self.count):
                self._deliver(feed, source, [*sinks, *sampling])
        except BaseException:
            self.is_cut_short = True
            raise
        finally:
            for sink in sinks:
                self._attempt(sink.close)
            self._source_notes = getattr(source, "notes", ())
        self.fingerprint = fingerprint_of(sampled.values)
        if not self.count or isinstance(feed.error, VoidError):
            raise feed.error or KeyboardInterrupt
        if feed.error:
            self.faults.append(feed.error)
        self.is_cut_short |= bool(feed.error or self._signals)
        return job.finish()

    def optional(self, read: Callable[[], Value]) -> Value | None:
        """What the result does not depend on, such as its truth: if that is broken, the work still stands."""
        try:
            return read()
        except (TiepointError, OSError) as error:
            self.fail(error)
            return None

    def fail(self, error: BaseException) -> None:
        """Go on, but end with this error."""
        if describe(error) not in map(describe, self.faults) and len(self.faults) < MOST_FAULTS_NAMED:
            self.faults.append(error)

    def report(self, scores: Scores, about: Mapping[str, Any], notes: Iterable[str] = ()) -> dict[str, Any]:
        """Write `metrics.json`, and return its content."""
        lines = [*self._source_notes, *notes, *filter(None, [self.ending])]
        extras = {"fingerprint": self.fingerprint, "notes": lines}
        return write_metrics(
            self.folder, scores, {**about, **{key: each for key, each in extras.items() if each}}
        )

    @property
    def is_interrupted(self) -> bool:
        """A live run has no other end, so stopping it is no interruption."""
        is_forced = any(isinstance(fault, KeyboardInterrupt) for fault in self.faults)
        return is_forced or (bool(self._signals) and not self.is_live)

    @property
    def ending(self) -> str:
        """What went wrong and where the results end, or nothing after a whole run."""
        causes = ["stopped" if self.is_live else "interrupted"] if self._signals else []
        line = "; ".join(dict.fromkeys([*causes, *map(describe, self.faults)]))
        return f"{line}, so the results end at frame {self._last_frame}" if self.is_cut_short else line

    def _deliver(self, feed: Feed[Step], source: Source, sinks: list[Sink[Step]]) -> None:
        """A sink that fails ends the run. The others still get the steps that were taken."""

        def for_each(use: Callable[[Sink[Step]], None]) -> None:
            for sink in [sink for sink in sinks if not self._attempt(partial(use, sink))]:
                sinks.remove(sink)
                feed.is_stopping = self.is_cut_short = True

        def deliver(frame: Frame, result: Step) -> None:
            if not self.count:  # Until there is work to keep, Ctrl-C acts at once.
                self._until_written.enter_context(deferred_signals(feed, self._signals))
            self.count += 1
            self._last_frame = frame.index
            for_each(lambda sink: sink.add(frame, result))

        flushed_s = time.monotonic()
        with closing(feed.results()) as results, progress(None, source.name, source.expected_count) as bar:
            for done in results:
                if done:
                    deliver(*done)
                    bar.update()
                if self.is_live and time.monotonic() - flushed_s > FLUSH_EVERY_S:
                    for_each(lambda sink: sink.flush())
                    flushed_s = time.monotonic()

    def _attempt(self, work: Callable[[], None]) -> bool:
        try:
            work()
        except Exception as error:
            self.fail(error)
            return False
        return True


@contextmanager
def running(
    output: str | Path,
    job: str,
    inputs: Iterable[Path],
    writes: Sequence[str],
    is_live: bool = False,
    rerun: str | Path | None = None,
) -> Iterator[Run]:
    """A `Run` into `output`. Its faults are raised as one line, once its files are in place.

    `writes` has patterns for the files to come, so that one of the user's in their way is named at once.
    """
    with ExitStack() as until_written:
        with OutputFolder(Path(output), job, inputs, [*writes, METRICS], is_live) as folder:
            run = Run(folder.work, Path(output), is_live, until_written)
            if rerun is not None:
                run.rerun = until_written.enter_context(closing(RerunFile(Path(rerun), job, is_live)))
            try:
                yield run
                if run.rerun and MESH_FILE in writes and (run.folder / MESH_FILE).is_file():
                    run.rerun.mesh("world/mesh", read_mesh(run.folder / MESH_FILE))
                is_whole = not run.is_cut_short
            except BaseException as error:
                if not run.count or not folder.has_work or isinstance(error, VoidError):
                    raise
                run.fail(error)
                is_whole = False
                with suppress(OSError):  # The disk may be full.
                    run.report({"frames": run.count}, {})
            folder.commit(keeps_earlier=not is_whole)
        line = f"{run.ending}; what was good is in {output}"
        if exits := [fault for fault in run.faults if isinstance(fault, SystemExit)]:
            raise exits[0]
        if run.is_interrupted:
            raise KeyboardInterrupt(line)
        if run.faults:
            raise TiepointError(line) from run.faults[0]
