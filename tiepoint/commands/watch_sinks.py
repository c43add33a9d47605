"""What a site leaves on the disk, and sends out: events, counts, places, recordings and its memory."""

import hashlib
import logging
import re
from collections.abc import Mapping
from contextlib import ExitStack, suppress
from dataclasses import replace
from pathlib import Path
from typing import Any

import av
import numpy as np

from tiepoint.commands.sinks import Sink
from tiepoint.core.errors import describe
from tiepoint.core.frame import Frame
from tiepoint.core.pixels import size_of
from tiepoint.io.courier import Courier
from tiepoint.io.events import Counts, EventLog
from tiepoint.io.floor_table import FloorTable
from tiepoint.io.images import write_image
from tiepoint.io.outputs import read_json
from tiepoint.io.receivers import Receiver
from tiepoint.io.rigs import read_rig, write_rig
from tiepoint.io.segments import Retention, Segments, save_json
from tiepoint.site.overlay import outline_in
from tiepoint.site.rules import Event
from tiepoint.site.settings import Site
from tiepoint.site.watcher import SiteMemory, Watched
from tiepoint.viz.drawing import shrink
from tiepoint.viz.site import snapshot

MEMORY = ".watch.json"
"""Marks a live site's folder. For each camera, the picture's size that its marks and shapes were set in."""
RECORDING = "recording"
SNAPSHOTS = "snapshots"
RIGS = "rigs"
RECORDED_WIDTH_PX = 1280  # For each camera.
RECORDED_FPS = 12
RETRY_S = 30.0
_log = logging.getLogger("tiepoint")


def file_name(name: str) -> str:
    """A view's name, with what a file system would misread spelt in hexadecimal."""
    return re.sub(r"[^\w -]", lambda found: f"%{ord(found[0]):02X}", name)


class Journal(Sink[Watched]):
    """Events, with their snapshots, counts and receivers, and the places on the floor.

    It carries on from what the folder holds, and `memory` has what that says of targets and cameras.
    """

    def __init__(
        self, folder: Path, site: Site, receivers: Mapping[str, tuple[str, Receiver]], is_live: bool
    ) -> None:
        """`receivers` are by a key that stays the same across restarts, each with its name."""
        self._folder = folder
        self.log = EventLog(folder, is_live)
        self.counts = Counts(folder, site.count_every_s, is_live)
        self._floor = FloorTable(folder)
        last_target = 0
        states = {}
        for event in self.log.earlier():
            self.counts.add(event)
            last_target = max(last_target, event["target"] or 0)
            if event["event"] == "camera":
                states[event["name"]] = event["state"]
        self.counts.keep_if_fuller()
        self.memory = SiteMemory(last_target, states)
        self.couriers = [
            Courier(name, receiver, self.log, folder / f".sent-{_digest(key)}" if is_live else None)
            for key, (name, receiver) in receivers.items()
        ]
        self._placed: tuple[float, set[int]] = (-np.inf, set())
        self._is_overloaded = False
        self.overloaded_frames = 0

    def add(self, frame: Frame, result: Watched) -> None:
        for event in result.events:
            self.counts.add(self.log.add(event | self._snapshot(event, result)))
            if event["event"] == "camera":
                _log.warning("camera %s: %s", event["name"], event["state"])
        for courier in self.couriers if result.events else ():
            courier.wake()
        for look in result.looks:
            # Under overload, one instant may have several looks.
            written = self._placed[1] if self._placed[0] == look.time_s else set()
            steps = [s for s in look.measured if s.time_s == look.time_s and s.target not in written]
            self._floor.add((step.time_s, step.target, step.label, step.xy[0], step.xy[1]) for step in steps)
            self._placed = look.time_s, written | {step.target for step in steps}
        if result.is_overloaded and not self._is_overloaded:
            _log.warning("overloaded: looking at each view %.1f times a second", result.looks_per_s)
        self._is_overloaded = result.is_overloaded
        self.overloaded_frames += result.is_overloaded

    def flush(self) -> None:
        self.log.sync()
        self.counts.flush()

    def close(self) -> None:
        with ExitStack() as stack:
            for close in (self._floor.close, self.counts.close, self.log.close):
                stack.callback(close)
            for courier in self.couriers:
                stack.callback(courier.close)

    def _snapshot(self, event: Event, result: Watched) -> Event:
        if event["event"] != "alert":
            return {}
        pictures = next(look.pictures for look in result.looks if any(event is each for each in look.events))
        view = event.get("view") or next(iter(pictures), "")
        zone = result.floor.site.zones.get(event["name"])
        if view not in pictures or zone is None:
            return {}
        name = f"{SNAPSHOTS}/{self.log.last_id + 1:06}.jpg"
        outline = outline_in(zone, result.floor, view, result.views[view])
        with suppress(OSError):  # The alert matters more than its picture.
            write_image(self._folder / name, snapshot(pictures[view], event, outline))
            return {"snapshot": name}
        return {}


class SiteRecorder(Sink[Watched]):
    """Each view in its own segments. A recording that fails is tried again, and ends no watch."""

    def __init__(self, folder: Path, site: Site, retention: Retention) -> None:
        (folder / RECORDING).mkdir(exist_ok=True)
        share = replace(retention, most_bytes=retention.most_bytes / len(site.views))
        self._segments = {
            name: Segments(folder / RECORDING / file_name(name), share, compact=True) for name in site.views
        }
        self._widths_px = {name: RECORDED_WIDTH_PX * len(members) for name, members in site.views.items()}
        self._last: dict[str, np.ndarray] = {}
        self._due_s = dict.fromkeys(site.views, -np.inf)

    def add(self, frame: Frame, result: Watched) -> None:
        for name, view in result.views.items():
            last = self._last.get(name)
            if view.picture is None or view.picture is last or frame.time_s < self._due_s[name]:
                continue
            self._last[name] = view.picture
            self._due_s[name] = max(self._due_s[name], frame.time_s - 0.5 / RECORDED_FPS) + 1 / RECORDED_FPS
            try:
                if last is not None and size_of(last) != size_of(view.picture):
                    self._segments[name].close()
                self._segments[name].add(frame.time_s, shrink(view.picture, self._widths_px[name]))
            except (OSError, av.FFmpegError) as error:
                _log.warning("recording %s: %s; trying again in %.0f s", name, describe(error), RETRY_S)
                self._due_s[name] = frame.time_s + RETRY_S
                with suppress(OSError, av.FFmpegError):
                    self._segments[name].close()

    def close(self) -> None:
        with ExitStack() as stack:
            for segments in self._segments.values():
                stack.callback(segments.close)


class MemoryKeeper(Sink[Watched]):
    """Keeps the panoramas' rigs and, in a live run, what else a restart must know."""

    def __init__(self, folder: Path, is_live: bool) -> None:
        self._folder = folder
        self._is_live = is_live
        self._saved = read_json(folder / MEMORY) if (folder / MEMORY).exists() else {}
        self._known: dict[str, Any] = {"last_target": 0, "cameras": {}} | self._saved
        self._rigged: set[str] = set()
        self._last: Watched | None = None

    def recall(self, site: Site, memory: SiteMemory) -> SiteMemory:
        sizes = {
            name: tuple(own["size"])
            for name, own in self._known["cameras"].items()
            if name in site.cameras and own["for"] == _set_up_of(site, name) != ""
        }
        rigs = {name: read_rig(path) for name in site.panoramas if (path := self._rig_path(name)).exists()}
        self._rigged |= rigs.keys()
        if self._is_live:
            save_json(self._folder / MEMORY, self._known)
        return SiteMemory(max(memory.last_target, self._known["last_target"]), memory.states, sizes, rigs)

    def add(self, frame: Frame, result: Watched) -> None:
        self._last = result
        numbers = [step.target for look in result.looks for step in look.targets]
        self._known["last_target"] = max([self._known["last_target"], *numbers])
        for name, view in result.views.items():
            if view.rig and name not in self._rigged:
                self._rigged.add(name)
                (self._folder / RIGS).mkdir(exist_ok=True)
                write_rig(self._rig_path(name), view.rig)

    def flush(self) -> None:
        if self._last and self._is_live:
            site = self._last.floor.site
            self._known["cameras"] = self._known["cameras"] | {
                name: {"size": list(size_of(image)), "for": _set_up_of(site, name)}
                for name, image in self._last.images.items()
            }
            if self._known != self._saved:
                save_json(self._folder / MEMORY, self._known)
                self._saved = dict(self._known)

    def close(self) -> None:
        self.flush()

    def _rig_path(self, name: str) -> Path:
        return self._folder / RIGS / f"{file_name(name)}.json"


def _set_up_of(site: Site, camera: str) -> str:
    """Stands for all that was set in the camera's pixels, and is empty if nothing was."""
    pixels = site.pixels_of(camera)
    return _digest(repr(pixels)) if pixels else ""


def _digest(text: str) -> str:
    return hashlib.sha256(text.encode()).hexdigest()[:8]
