"""Where each frame's result goes. A job supplies only its rows and its pictures."""

import logging
from abc import ABC, abstractmethod
from collections.abc import Callable, Mapping
from contextlib import ExitStack
from pathlib import Path
from typing import Any, Generic, TypeVar

import numpy as np

from tiepoint.core.frame import Frame
from tiepoint.io.tables import TableWriter
from tiepoint.io.video import VideoWriter

Step = TypeVar("Step")
Value = TypeVar("Value")
MOST_IN_BATCH = 1000


class Sink(ABC, Generic[Step]):
    @abstractmethod
    def add(self, frame: Frame, result: Step) -> None: ...

    def flush(self) -> None:
        """Called every second of a live run, to put on the disk what was added so far."""

    def close(self) -> None:
        """Called once, also after a failure."""


class TableSink(Sink[Step]):
    """`rows` gives a result's columns. The frame's number and time are added."""

    def __init__(self, table: TableWriter, rows: Callable[[Step], Mapping[str, Any]]) -> None:
        self._table = table
        self._rows = rows

    def add(self, frame: Frame, result: Step) -> None:
        when = {"frame": frame.index} | ({"time": frame.time_s} if "time" in self._table.names else {})
        if rows := self._rows(result):
            self._table.add(**when, **rows)

    def flush(self) -> None:
        self._table.flush()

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


class Observer(Sink[Step]):
    """Calls `see` with each frame and its result."""

    def __init__(self, see: Callable[[Frame, Step], object]) -> None:
        self._see = see

    def add(self, frame: Frame, result: Step) -> None:
        self._see(frame, result)


class Collector(Sink[Step], Generic[Step, Value]):
    """Keeps a small part of every result in `values`. It grows, so it is not for a live run."""

    def __init__(self, take: Callable[[Frame, Step], Value]) -> None:
        self.values: list[Value] = []
        self._take = take

    def add(self, frame: Frame, result: Step) -> None:
        self.values.append(self._take(frame, result))


class BatchSink(Sink[Step], Generic[Step, Value]):
    """For rows that are cheaper to write many at a time."""

    def __init__(self) -> None:
        self._batch: list[Value] = []

    @abstractmethod
    def take(self, frame: Frame, result: Step) -> Value:
        """What is to be written of a result."""

    @abstractmethod
    def write(self, batch: list[Value]) -> None: ...

    def add(self, frame: Frame, result: Step) -> None:
        self._batch.append(self.take(frame, result))
        if len(self._batch) >= MOST_IN_BATCH:
            self._write_batch()

    def flush(self) -> None:
        self._write_batch()

    def close(self) -> None:
        self._write_batch()

    def _write_batch(self) -> None:
        batch, self._batch = self._batch, []
        if batch:
            self.write(batch)


class Thinned(Generic[Value]):
    """Up to `most` evenly spaced `values` of those added, the first among them. With None, all of them."""

    def __init__(self, most: int | None) -> None:
        self.values: list[Value] = []
        self._most = most
        self._stride = 1
        self._count = 0

    def add(self, value: Value) -> None:
        if self._count % self._stride == 0:
            self.values.append(value)
        if self._most and len(self.values) > self._most:
            self.values = self.values[::2]
            self._stride *= 2
        self._count += 1


class Sampler(Sink[Step]):
    """Keeps up to `most` evenly spaced frames with their results, for a preview."""

    def __init__(self, most: int = 8) -> None:
        self._kept = Thinned[tuple[Frame, Step]](most)

    @property
    def samples(self) -> list[tuple[Frame, Step]]:
        return self._kept.values

    def add(self, frame: Frame, result: Step) -> None:
        self._kept.add((frame, result))


def viewers(
    stack: ExitStack,
    serve: str | int | None,
    is_live: bool,
    draw: Callable[[Frame, Step], np.ndarray],
    **page: Any,
) -> list[Sink[Step]]:
    """The sinks behind `serve`, if it is given. `stack` stops the server, also if the run never begins."""
    if serve is None:
        return []
    from tiepoint.commands.publisher import Pacer
    from tiepoint.commands.serving import ViewSink

    view = ViewSink(serve, draw, **page)
    stack.callback(view.close)
    logging.getLogger("tiepoint").warning("watch at %s", view.url)
    return [view] if is_live else [Pacer(), view]
