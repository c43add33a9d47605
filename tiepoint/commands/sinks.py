"""Where each frame's result goes. A job supplies only its rows and its pictures."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Mapping
from pathlib import Path
from typing import Any, Generic, TypeVar

import numpy as np

from tiepoint.core.frame import Frame
from tiepoint.io.tables import TableWriter
from tiepoint.io.video import VideoWriter

Step = TypeVar("Step")
Value = TypeVar("Value")


class Sink(ABC, Generic[Step]):
    @abstractmethod
    def add(self, frame: Frame, result: Step) -> None: ...

    def close(self) -> None:
        """Called once, also after a failure."""


class TableSink(Sink[Step]):
    """`KIND.parquet` in a folder. `rows` gives a result's columns; the frame's number and time are added."""

    def __init__(
        self, folder: Path, kind: str, about: Mapping[str, Any], rows: Callable[[Step], Mapping[str, Any]]
    ) -> None:
        self._table = TableWriter(folder / f"{kind}.parquet", kind, about)
        self._rows = rows

    def add(self, frame: Frame, result: Step) -> None:
        when = {"frame": frame.index} | ({"time": frame.time_s} if "time" in self._table.names else {})
        if rows := self._rows(result):
            self._table.add(**when, **rows)

    def close(self) -> None:
        self._table.close()


class VideoSink(Sink[Step]):
    """The pictures that `draw` makes, as a video. A `live` one plays even if it is never closed."""

    def __init__(self, path: Path, draw: Callable[[Frame, Step], np.ndarray], live: bool = False) -> None:
        self._video = VideoWriter(path, live)
        self._draw = draw

    def add(self, frame: Frame, result: Step) -> None:
        self._video.add(frame.time_s, self._draw(frame, result))

    def close(self) -> None:
        self._video.close()


class Collector(Sink[Step], Generic[Step, Value]):
    """Keeps a small part of every result in `values`, such as its counts, for the closing scores."""

    def __init__(self, take: Callable[[Frame, Step], Value]) -> None:
        self.values: list[Value] = []
        self._take = take

    def add(self, frame: Frame, result: Step) -> None:
        self.values.append(self._take(frame, result))


class Sampler(Sink[Step]):
    """Keeps up to `most` evenly spaced frames with their results, the first among them, for a preview."""

    def __init__(self, most: int = 8) -> None:
        self.samples: list[tuple[Frame, Step]] = []
        self._most = most
        self._stride = 1
        self._count = 0

    def add(self, frame: Frame, result: Step) -> None:
        if self._count % self._stride == 0:
            self.samples.append((frame, result))
        if len(self.samples) > self._most:
            self.samples = self.samples[::2]
            self._stride *= 2
        self._count += 1
