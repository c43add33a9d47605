"""A site's `events.jsonl`, and `counts.csv`, which is made from it.

The log is the only record. A restart reads the counts back from it, and receivers are sent what it holds.
"""

import csv
import io
import json
import os
from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator
from contextlib import suppress
from datetime import UTC, date, datetime
from itertools import islice
from pathlib import Path
from typing import Any, BinaryIO

from tiepoint.io.logs import open_to_append, seek_line, whole_lines
from tiepoint.site.rules import LATEST_S, Event

EVENTS = "events.jsonl"
COUNTS = "counts.csv"
TALLIES = ("forward", "backward", "entered", "left", "alerts")
SEARCHED_BYTES = 4_000_000
SETTLED_S = 30.0  # After so long, no more events come for an interval.


class EventLog:
    """Numbers the events from 1, across restarts. In a live run `time_s` is Unix time."""

    def __init__(self, folder: Path, is_live: bool) -> None:
        self.path = folder / EVENTS
        self.last_id = 0
        self._is_live = is_live
        self._file = open_to_append(self.path)
        self._is_synced = True

    def earlier(self) -> Iterator[Event]:
        """Read them before any is added."""
        self._file.seek(0)
        for event in _events(whole_lines(self._file)):
            self.last_id = event["id"]
            yield event

    def add(self, event: Event) -> Event:
        """Returns it as it was written."""
        when = {"time": _iso(event["time_s"], "milliseconds")} if self._is_live else {}
        line = {"id": self.last_id + 1, **when, **event, "time_s": round(float(event["time_s"]), 3)}
        self._file.write(json.dumps(line).encode() + b"\n")
        self._file.flush()
        self.last_id += 1
        self._is_synced = False
        return line

    def sync(self) -> None:
        if not self._is_synced:
            os.fsync(self._file.fileno())
            self._is_synced = True

    def close(self) -> None:
        self._file.close()


def events_after(path: Path, last_id: int, most: int) -> list[Event]:
    with path.open("rb") as file:
        seek_line(file, last_id + 1, lambda line: json.loads(line)["id"])
        return list(islice(_events(whole_lines(file)), most))


def events_before(path: Path, time_s: float, kinds: Iterable[str], most: int) -> list[Event]:
    """The latest first, from the log's last few megabytes up to that time."""
    with path.open("rb") as file:
        seek_line(file, time_s + 2 * LATEST_S, lambda line: json.loads(line)["time_s"])
        end = file.tell()
        file.seek(start := max(0, end - SEARCHED_BYTES))
        lines = file.read(end - start).splitlines()
    marks = [f'"event": "{kind}"'.encode() for kind in kinds]
    chosen = _events(line for line in reversed(lines) if any(mark in line for mark in marks))
    return list(islice((event for event in chosen if event["time_s"] <= time_s), most))


def _events(lines: Iterable[bytes]) -> Iterator[Event]:
    for line in lines:
        with suppress(ValueError):  # A line that a power cut damaged.
            if isinstance(event := json.loads(line), dict) and event.keys() >= {"id", "time_s", "event"}:
                yield event


class Counts:
    """A row for each interval, line or zone, and class that had any. The last are rewritten as they grow.

    `totals` and `today`, by the machine's time zone, count by name, class and one of `TALLIES`.
    """

    def __init__(self, folder: Path, every_s: float, is_live: bool) -> None:
        self.totals: Counter[tuple[str, str, str]] = Counter()
        self._today: Counter[tuple[str, str, str]] = Counter()
        self._day = date.min
        self._every_s = every_s
        self._is_live = is_live
        self._open: dict[tuple[float, str, str], Counter[str]] = defaultdict(Counter)
        self._is_written = True
        self._path = folder / COUNTS
        self._earlier = self._path.read_bytes() if self._path.exists() else b""
        self._file: BinaryIO = self._path.open("wb")
        self._file.write(csv_rows([["start_s", "end_s", *["start"] * is_live, "name", "label", *TALLIES]]))
        self._settled_bytes = self._file.tell()

    @property
    def today(self) -> Counter[tuple[str, str, str]]:
        return self._today if self._day == date.today() else Counter()

    def add(self, event: Event) -> None:
        kinds = {"enter": "entered", "leave": "left", "alert": "alerts"}
        tally = kinds.get(event["event"]) or {1: "forward", -1: "backward"}.get(event.get("direction", 0))
        if tally is None:
            return
        key = event["name"], event["label"], tally
        self.totals[key] += 1
        if self._is_live:
            if (day := date.fromtimestamp(event["time_s"])) > self._day:
                self._day, self._today = day, Counter()
            self._today[key] += day == self._day
        row = event["time_s"] // self._every_s * self._every_s, event["name"], event["label"]
        if row not in self._open:
            self._settle(event["time_s"] - self._every_s - SETTLED_S)
        self._open[row][tally] += 1
        self._is_written = False

    def keep_if_fuller(self) -> None:
        """Once the log is read back. If part of it was removed, only the earlier table has its counts."""
        rows = csv.DictReader(self._earlier.decode("utf-8-sig", "replace").splitlines())
        cells = [row.get(tally) or "" for row in rows for tally in TALLIES]
        if sum(int(cell) for cell in cells if cell.isdecimal()) > self.totals.total():
            self._path.with_name(f"counts-until-{datetime.now(UTC):%Y-%m-%dT%H-%M-%SZ}.csv").write_bytes(
                self._earlier
            )
        self._earlier = b""

    def flush(self) -> None:
        if not self._is_written:
            self._write(sorted(self._open))
            self._is_written = True
        self._file.flush()

    def close(self) -> None:
        with self._file:
            self.flush()

    def _settle(self, before_s: float) -> None:
        if rows := sorted(row for row in self._open if row[0] < before_s):
            self._write(rows)
            self._settled_bytes = self._file.tell()
            for row in rows:
                del self._open[row]

    def _write(self, rows: list[tuple[float, str, str]]) -> None:
        table = []
        for start_s, name, label in rows:
            span = [f"{start_s:.15g}", f"{start_s + self._every_s:.15g}"]
            span += [_iso(start_s, "seconds")] if self._is_live else []
            tallies = self._open[start_s, name, label]
            table.append([*span, as_text(name), as_text(label), *(tallies[tally] for tally in TALLIES)])
        self._file.seek(self._settled_bytes)
        self._file.write(csv_rows(table))
        self._file.truncate()


def csv_rows(rows: Iterable[Iterable[Any]]) -> bytes:
    csv.writer(text := io.StringIO(), lineterminator="\n").writerows(rows)
    return text.getvalue().encode()


def as_text(cell: str) -> str:
    """So that no spreadsheet takes it for a formula."""
    return f"'{cell}" if cell.startswith(("=", "+", "-", "@", "\t", "\r")) else cell


def _iso(time_s: float, precision: str) -> str:
    return datetime.fromtimestamp(time_s, UTC).isoformat(timespec=precision)
