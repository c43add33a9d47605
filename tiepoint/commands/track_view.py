"""What a tracker looks at: a source's own frames, or the panorama that a rig makes of them."""

from collections.abc import Iterator, Sequence
from itertools import islice
from pathlib import Path
from typing import TYPE_CHECKING

from tiepoint.commands.chain import Chain
from tiepoint.commands.runner import Run
from tiepoint.commands.sinks import Sink
from tiepoint.core.frame import Frame
from tiepoint.core.job import Job
from tiepoint.sources.base import Source, SourceOptions
from tiepoint.sources.derived import Derived, until_damaged
from tiepoint.sources.factory import open_source
from tiepoint.tracking.results import Paths, Tracks

if TYPE_CHECKING:
    from tiepoint.stitching.stitcher import Stitcher


class PlainView:
    rig: Path | None = None
    writes: tuple[str, ...] = ()

    def __init__(self, inputs: Sequence[str | Path], reading: SourceOptions) -> None:
        self.source: Source = open_source(inputs[0], reads_depth=False, reads_imu=False, **reading)

    @property
    def files(self) -> list[Path]:
        return [*self.source.paths, *filter(None, [self.rig])]

    @property
    def focal_px(self) -> float | None:
        return self.source.camera.fx if self.source.camera else None

    def frames(self, first: int, last: int) -> Iterator[Frame]:
        """Some of a recording's frames, as the tracker saw them."""
        if first > self.source.start:
            return self.source.frames_at(range(first, last + 1))
        return islice(self.source, last + 1 - self.source.start)

    def feed(self, run: Run, tracker: Job[Tracks, Paths], sinks: Sequence[Sink[Tracks]]) -> Paths:
        return run.feed(self.source, tracker, sinks)


class PanoramaView(PlainView):
    """Stitching is imported only here, since it is slow to load."""

    writes = ("cameras.parquet",)

    def __init__(self, inputs: Sequence[str | Path], rig: Path, reading: SourceOptions) -> None:
        from tiepoint.io.rigs import read_rig

        self.rig = rig
        self._rig = read_rig(rig)
        cameras = open_source(list(inputs), **reading)
        self._names = cameras.view_names
        self._stitcher = clock = self._new_stitcher()
        if not cameras.is_live:
            clock.measure_offsets(until_damaged(cameras))
        self.source = Derived(cameras, lambda: clock.synchronise(cameras))

    @property
    def focal_px(self) -> float | None:
        return self._rig.focal_px

    def frames(self, first: int, last: int) -> Iterator[Frame]:
        stitcher = self._new_stitcher()
        cameras = islice(self.source, last + 1 - self.source.start)
        return (stitcher.step(frame).frame for frame in cameras if frame.index >= first)

    def feed(self, run: Run, tracker: Job[Tracks, Paths], sinks: Sequence[Sink[Tracks]]) -> Paths:
        from tiepoint.commands.stitch_sinks import StateSink

        chain = Chain(self._stitcher, lambda stitched: stitched.frame, tracker)
        _, paths = run.feed(self.source, chain, chain.sinks([StateSink(run, self._names)], sinks))
        return paths

    def _new_stitcher(self) -> "Stitcher":
        from tiepoint.stitching.stitcher import Stitcher

        return Stitcher.from_rig(self._rig, names=self._names)
