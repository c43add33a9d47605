"""One clip under review: its frames on demand, its edits, and tracking on from a box that was drawn."""

import threading
from collections import OrderedDict
from collections.abc import Iterator, Sequence
from itertools import islice
from pathlib import Path
from typing import Any

import numpy as np

from tiepoint.commands.track_view import PanoramaView, PlainView
from tiepoint.core.errors import TiepointError, describe
from tiepoint.core.frame import Frame
from tiepoint.io.edits import EditedRun
from tiepoint.io.paths import Units
from tiepoint.tracking.edits import Edit, Redraw
from tiepoint.tracking.methods import METHODS
from tiepoint.tracking.results import Paths
from tiepoint.tracking.settings import TrackSettings
from tiepoint.tracking.tracker import Tracker
from tiepoint.web.pictures import jpeg_of

MOST_KEPT_BYTES = 400_000_000
KEPT_BEHIND = 50  # Frames before a wanted one, since a video can be read only forwards.
GIVE_UP_S = 2.0


class ClipReview:
    """`inputs` replace the footage that the run names.

    Attributes:
        tracked_to: The frame that tracking on has reached, while it runs.
        fault: Why the last tracking on failed, if it did.
    """

    def __init__(self, folder: Path, inputs: Sequence[str | Path] = (), device: str = "auto") -> None:
        self.run = EditedRun(folder)
        self.tracked_to: int | None = None
        self.fault = ""
        self._device = device
        self._view = _open_footage(folder, self.run.metrics, inputs)
        source = self._view.source
        self.frames = range(source.start, source.start + self.run.metrics["scores"]["frames"])
        first, *second = islice(self._view.frames(self.frames[0], self.frames[-1]), 2)
        self.size = first.size
        self.interval_s = second[0].time_s - first.time_s if second else 1.0
        self._units = Units(
            self.run.metrics.get("metres_per_px"), None if source.is_timed else self.interval_s
        )
        self._jpegs: OrderedDict[int, bytes] = OrderedDict()
        self._kept_bytes = 0
        self._reader: Iterator[Frame] = iter(())
        self._next = self.frames.stop
        self._reading = threading.Lock()
        self._editing = threading.Lock()
        self._stop = threading.Event()

    def jpeg(self, index: int) -> bytes:
        if index not in self.frames:
            raise TiepointError(f"The frames run from {self.frames[0]} to {self.frames[-1]}.")
        with self._reading:
            if index not in self._jpegs:
                self._read_to(index)
            self._jpegs.move_to_end(index)
            return self._jpegs[index]

    def add(self, edit: Edit) -> None:
        with self._editing:
            self.run.save([*self.run.edits, edit], self.frames, self._units)

    def undo(self) -> None:
        with self._editing:
            self.run.save(self.run.edits[:-1], self.frames, self._units)

    def track_on(self, target: int, index: int, box: Sequence[float]) -> None:
        """Until the clip ends, the target stays lost, or `stop` is called. The result is an edit."""
        self._stop.clear()
        self.fault = ""
        try:
            self.add(_as_edit(target, self._follow(index, box)))
        except Exception as error:  # It runs in a thread, and the page must learn why it ended.
            self.fault = describe(error)
        finally:
            self.tracked_to = None

    def stop(self) -> None:
        self._stop.set()

    def _follow(self, index: int, box: Sequence[float]) -> Paths:
        method = self.run.metrics["method"]
        settings = TrackSettings().changed(**self.run.metrics["settings"])
        tracker = Tracker(method=method, settings=settings, **METHODS[method].offered(device=self._device))
        held_s = 0.0
        for frame in self._view.frames(index, self.frames[-1]):
            if frame.index == index:
                tracker.add(frame, box)
            if not tracker.step(frame).lost[0]:
                held_s = frame.time_s
            self.tracked_to = frame.index
            if self._stop.is_set() or frame.time_s - held_s > GIVE_UP_S:
                break
        paths = tracker.finish()
        return paths[paths.times_s <= held_s]

    def _read_to(self, index: int) -> None:
        is_far = self._view.source.count is not None and index > self._next + KEPT_BEHIND
        if index < self._next or is_far:
            self._reader = self._view.frames(max(index - KEPT_BEHIND, self.frames[0]), self.frames[-1])
        for frame in self._reader:
            self._next = frame.index + 1
            if frame.index >= index - KEPT_BEHIND and frame.index not in self._jpegs:
                self._keep(frame)
            if frame.index == index:
                return
        self._next = self.frames.stop
        raise TiepointError(f"The footage ends before frame {index}. Is it what was tracked?")

    def _keep(self, frame: Frame) -> None:
        self._jpegs[frame.index] = jpeg_of(frame.image)
        self._kept_bytes += len(self._jpegs[frame.index])
        while self._kept_bytes > MOST_KEPT_BYTES:
            self._kept_bytes -= len(self._jpegs.popitem(last=False)[1])


def _open_footage(folder: Path, metrics: dict[str, Any], given: Sequence[str | Path]) -> PlainView:
    reading = dict(metrics.get("footage") or {})
    inputs = [(folder / path).resolve() for path in reading.pop("inputs", ())]
    if not given and not (inputs and all(path.exists() for path in inputs)):
        where = f"is no longer at {inputs[0]}" if inputs else "is not named in it"
        raise TiepointError(f"{folder}: its footage {where}; give that after the folder")
    rig = reading.pop("rig", None)
    if "times" in reading:
        reading["times"] = folder / reading["times"]
    options: Any = reading
    return (
        PanoramaView(given or inputs, folder / rig, options) if rig else PlainView(given or inputs, options)
    )


def _as_edit(target: int, paths: Paths) -> Redraw:
    return Redraw(
        target=target,
        frames=paths.frames.tolist(),
        times_s=paths.times_s.tolist(),
        boxes=paths.boxes.round(2).tolist(),
        confidence=paths.confidence.round(3).tolist(),
        lost=paths.lost.tolist(),
        moved_px=np.nan_to_num(paths.path_xy - paths.path_xy[0]).round(2).tolist(),
    )
