"""The sinks that only tracking has."""

from collections import deque
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import numpy as np

from tiepoint.commands.runner import Run
from tiepoint.commands.sinks import BatchSink, Sink
from tiepoint.core.frame import Frame
from tiepoint.core.scores import Scores
from tiepoint.io.images import write_image
from tiepoint.io.paths import PathsWriter, Units
from tiepoint.tracking.results import Paths, Tracks

RECENT_BATCHES = 120
Seen = tuple[int, float, Paths]
"""A frame's number and time, and its rows."""


class PathsSink(BatchSink[Tracks, Seen]):
    """Each step's rows, written as they come. They are a live run's result, and a recording's until the
    refined ones replace them.

    Attributes:
        frames: The numbers of a recording's frames, or of a live run's last one.
    """

    def __init__(
        self, run: Run, about: Mapping[str, Any], metres_per_px: float | None, is_timed: bool
    ) -> None:
        super().__init__()
        self.frames: deque[int] = deque(maxlen=1 if run.is_live else None)
        self.units = Units(metres_per_px)
        self.start_s = 0.0
        self._run = run
        self._about = about
        self._is_timed = is_timed
        self._writer: PathsWriter | None = None
        self._recent: deque[Paths] = deque(maxlen=RECENT_BATCHES if run.is_live else 0)
        self._lost = 0
        self._most = 0

    @property
    def recent(self) -> Paths:
        """The rows of a live run's last two minutes or so."""
        return Paths.joined(self._recent)

    @property
    def scores(self) -> Scores:
        targets = self._writer.targets if self._writer else 0
        return {
            "frames": self._run.count,
            "targets": targets,
            "most_at_once": self._most,
            "lost_frames": self._lost,
        }

    def take(self, frame: Frame, result: Tracks) -> Seen:
        self.frames.append(frame.index)
        return frame.index, frame.time_s, Paths.of(frame, result)

    def write(self, batch: list[Seen]) -> None:
        frames, times_s, parts = zip(*batch, strict=True)
        if self._writer is None:
            self.start_s = times_s[0]
            interval_s = (times_s[-1] - times_s[0]) / max(frames[-1] - frames[0], 1)
            self.units = Units(self.units.metres_per_px, None if self._is_timed else interval_s or 1.0)
            self._writer = PathsWriter(self._run.folder, self._run.table("boxes", self._about), self.units)
        paths = Paths.joined(parts)
        self._writer.add(paths, frames)
        self._writer.sum_up(ended_by_s=times_s[-1])
        self._recent.append(paths)
        self._lost += int(paths.lost.sum())
        self._most = max(self._most, paths.most_at_once())

    def close(self) -> None:
        try:
            super().close()
        finally:
            if self._writer:
                self._writer.close()


class IdMaskSink(Sink[Tracks]):
    """A 16-bit PNG for each frame, in which a target's pixels hold its id."""

    def __init__(self, folder: Path) -> None:
        self._folder = folder

    def add(self, frame: Frame, result: Tracks) -> None:
        ids = np.zeros(frame.size[::-1], np.uint16)
        for target, mask in result.masks.items():
            ids[mask] = target
        write_image(self._folder / f"{frame.index:06}.png", ids)
