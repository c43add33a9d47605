"""A recording that has no end: videos named by the time at which they start, of which the oldest may go."""

import os
import re
import time
from dataclasses import dataclass
from datetime import UTC, datetime
from itertools import count
from pathlib import Path
from typing import Any, Self

import numpy as np

from tiepoint.core.errors import TiepointError
from tiepoint.io.outputs import read_json, write_json
from tiepoint.io.video import VideoWriter

LEDGER = ".segments.json"
"""The segments that tiepoint wrote, oldest first, with each one's start, size and time of last change."""
START = "start_s"
PRUNE_EVERY_S = 5.0
CLOSING_S = 60.0  # How long after its planned end a segment may still have been written to.
_SECONDS = {"s": 1, "min": 60, "h": 3600, "d": 86_400}
_BYTES = {"kb": 1e3, "mb": 1e6, "gb": 1e9, "tb": 1e12}


@dataclass(frozen=True)
class Retention:
    """How long a segment lasts, and how much of the recording is kept."""

    segment_s: float = 600.0
    most_s: float = np.inf
    most_bytes: float = np.inf

    @classmethod
    def parse(cls, segment: str | None, keep: str | None) -> Self:
        """From words such as `10min`, and `7d` or `500GB`."""
        segment_s = _amount(segment, _SECONDS | {"": 1}) if segment else cls.segment_s
        if segment_s is None or segment_s < 1:
            raise TiepointError(f"`segment` {segment}: give a time of 1s or more, such as 30s, 10min or 1h")
        most_s, most_bytes = (_amount(keep or "", units) for units in (_SECONDS, _BYTES))
        if keep and not (most_s or most_bytes):
            raise TiepointError(f"`keep` {keep}: give an age or a size, such as 48h, 7d or 500GB")
        return cls(segment_s, most_s or np.inf, most_bytes or np.inf)


class Segments:
    """Adds to whatever `folder` holds. A file is deleted only if it is in the ledger, and has not changed."""

    def __init__(self, folder: Path, retention: Retention, compact: bool = False) -> None:
        folder.mkdir(exist_ok=True)
        self._folder = folder
        self._retention = retention
        self._is_compact = compact
        self._ledger: dict[str, Any] = read_json(folder / LEDGER) if (folder / LEDGER).exists() else {}
        self._video: VideoWriter | None = None
        self._name = ""
        self._started_s = self._pruned_s = -np.inf
        for name, entry in self._ledger.items():  # A killed run left its last segment open.
            if "open_until" in entry and (now := self._stamp(name)) and now["changed"] <= entry["open_until"]:
                self._ledger[name] = now | {START: entry.get(START)}

    def add(self, time_s: float, image: np.ndarray) -> None:
        if self._video is None or time_s - self._started_s >= self._retention.segment_s:
            self.close()
            self._started_s = time_s
            self._video = self._open()
        self._video.add(time_s, image)
        if time_s - self._pruned_s >= min(PRUNE_EVERY_S, self._retention.segment_s):
            self._pruned_s = time_s
            self._prune()

    def close(self) -> None:
        if video := self._video:
            self._video = None
            try:
                video.close()
            finally:
                if stamp := self._stamp(self._name):
                    self._ledger[self._name] = stamp | {START: self._started_s}
                else:
                    del self._ledger[self._name]
                self._save()

    def _open(self) -> VideoWriter:
        stem = datetime.now(UTC).strftime("%Y-%m-%dT%H-%M-%SZ")
        names = (f"{stem}{f'_{number}' if number > 1 else ''}.mp4" for number in count(1))
        self._name = next(name for name in names if not (self._folder / name).exists())
        open_until = time.time() + self._retention.segment_s + CLOSING_S
        self._ledger[self._name] = {"open_until": open_until, START: self._started_s}
        self._save()
        return VideoWriter(self._folder / self._name, live=True, compact=self._is_compact)

    def _prune(self) -> None:
        """The segment that is being written counts towards the size, but always stays."""
        retention = self._retention
        sizes = {name: entry["bytes"] for name, entry in self._ledger.items() if "bytes" in entry}
        total = sum(sizes.values()) + (self._stamp(self._name) or {"bytes": 0})["bytes"]
        before = len(self._ledger)
        for name, size in sizes.items():
            if (
                total <= retention.most_bytes
                and time.time() - self._ledger[name]["changed"] <= retention.most_s
            ):
                break
            entry = self._ledger.pop(name)
            if self._stamp(name) == {key: value for key, value in entry.items() if key != START}:
                (self._folder / name).unlink()
            total -= size
        if len(self._ledger) < before:
            self._save()

    def _stamp(self, name: str) -> dict[str, float] | None:
        file = self._folder / name
        if Path(name).name != name or not file.is_file():
            return None
        return {"bytes": file.stat().st_size, "changed": file.stat().st_mtime}

    def _save(self) -> None:
        save_json(self._folder / LEDGER, self._ledger)


def segment_starts(folder: Path) -> dict[str, float]:
    """The time of each segment's first frame, by its file's name."""
    ledger = read_json(folder / LEDGER) if (folder / LEDGER).exists() else {}
    return {name: entry[START] for name, entry in ledger.items() if entry.get(START) is not None}


def save_json(path: Path, content: dict[str, Any]) -> None:
    """Replace a file that a restart needs, so that a power cut leaves the old one or the new."""
    write_json(partial := path.with_name(f"{path.name}.partial"), content)
    with partial.open("rb+") as file:
        os.fsync(file.fileno())
    partial.replace(path)


def _amount(text: str, units: dict[str, Any]) -> float | None:
    found = re.fullmatch(r"\s*(\d+\.?\d*)\s*([a-z]*)\s*", text.lower())
    return float(found[1]) * units[found[2]] if found and found[2] in units else None
