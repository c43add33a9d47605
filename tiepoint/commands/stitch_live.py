"""What stitching adds for a station: the live view, publishing, and the recording that outlives a run."""

import json
import logging
from collections.abc import Mapping, Sequence
from contextlib import ExitStack
from datetime import UTC, datetime
from itertools import dropwhile
from pathlib import Path
from typing import TYPE_CHECKING

import numpy as np

from tiepoint.commands.publisher import Publisher
from tiepoint.commands.sinks import Sink
from tiepoint.core.bit_depth import eight_bit
from tiepoint.core.frame import Frame
from tiepoint.core.pixels import sample
from tiepoint.io.segments import Retention, Segments
from tiepoint.sources.base import Source
from tiepoint.sources.derived import Derived
from tiepoint.stitching.results import NEWS, Stitched, why_unused
from tiepoint.stitching.rig.health import is_blank
from tiepoint.stitching.rig.rig import Rig

if TYPE_CHECKING:
    from tiepoint.web.live_view import CameraState, Spot

CONNECTING_S = 5.0
RECORDING = "recording"
_log = logging.getLogger("tiepoint")


class Audience(ExitStack):
    """The sinks that are watched. They start before the calibration, so that a wrong option fails at once."""

    def __init__(self, names: Sequence[str], masks: Sequence[np.ndarray | None]) -> None:
        super().__init__()
        self.sinks: list[Sink[Stitched]] = []
        self.rig: Rig | None = None
        self._names = names
        self._masks = masks
        self._waiting: list[CameraState] = []

    def serve(self, address: str) -> None:
        from tiepoint.commands.serving import ViewSink

        view = ViewSink[Stitched](
            address, panorama_of, title="stitch", cameras=self._cameras, spot=self._spot
        )
        view.waiting = self._waiting
        self._add(view)
        _log.warning("watch at %s", view.url)

    def publish(self, address: str) -> None:
        self._add(Publisher(address, panorama_of))

    def awaited(self, cameras: Source, needs_all: bool) -> Source:
        """From when all show a picture or, unless it `needs_all`, have had the time to. It never gives up."""

        def is_early(frame: Frame) -> bool:
            faults = [
                why_unused(frame, number) if image is None else "blank" if is_blank(image) else "ok"
                for number, image in enumerate(frame.images)
            ]
            is_connecting = "connecting" in (frame.faults or ()) and frame.time_s < CONNECTING_S
            if is_connecting or not needs_all:
                return is_connecting
            states = self._described(dict(enumerate(faults)))
            for camera in (each for each in states if each["state"] != "ok" and each not in self._waiting):
                _log.warning(
                    "waiting to calibrate: %s %s", camera["name"], NEWS[camera["state"]].partition(":")[0]
                )
            self._waiting[:] = states
            return set(faults) != {"ok"}

        return Derived(cameras, lambda: dropwhile(is_early, cameras))

    def _add(self, sink: Sink[Stitched]) -> None:
        self.callback(sink.close)
        self.sinks.append(sink)

    def _cameras(self, frame: Frame, result: Stitched) -> list["CameraState"]:
        return self._described(result.states)

    def _described(self, states: Mapping[int, str]) -> list["CameraState"]:
        return [{"view": view, "name": self._names[view], "state": state} for view, state in states.items()]

    def _spot(self, result: Stitched, x: float, y: float) -> "Spot | None":
        """What a mask hides stays hidden in the camera's own picture."""
        for view, xy in self.rig.cameras_at(x, y) if self.rig else ():
            image = result.views.get(view.number)
            mask = self._masks[view.number % len(self._masks)] if self._masks else None
            if image is not None and (mask is None or sample(mask, xy[None])[0]):
                return self._names[view.number], image if mask is None else image * mask[..., None], xy
        return None


class Recorder(Sink[Stitched]):
    """Segments of video, and a line in `states.jsonl` for each change of a camera's state, both in place."""

    def __init__(self, folder: Path, names: Sequence[str], retention: Retention) -> None:
        self._segments = Segments(folder, retention)
        self._file = (folder / "states.jsonl").open("a", buffering=1, encoding="ascii")
        self._names = names
        self._states: Mapping[int, str] = {}

    def add(self, frame: Frame, result: Stitched) -> None:
        for view, state in result.states.items():
            if state != self._states.get(view):
                now = datetime.now(UTC).isoformat(timespec="milliseconds")
                print(
                    json.dumps({"time": now, "view": view, "name": self._names[view], "state": state}),
                    file=self._file,
                )
        self._states = result.states
        self._segments.add(frame.time_s, panorama_of(frame, result))

    def close(self) -> None:
        with self._file:
            self._segments.close()


def panorama_of(frame: Frame, result: Stitched) -> np.ndarray:
    return eight_bit(result.panorama)
