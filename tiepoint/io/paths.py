"""Targets' paths as a table, as benchmarks' text files, and as spreadsheets."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np

from tiepoint.io.boxes import BoxRows, write_boxes, write_mot
from tiepoint.io.images import write_image
from tiepoint.io.outputs import as_text, write_csv
from tiepoint.io.tables import Columns, TableWriter, read_table, stack, unstack
from tiepoint.tracking.boxes import centre_of
from tiepoint.tracking.results import Paths
from tiepoint.viz.flight import flight_chart

FILES = ("boxes.parquet", "boxes.txt", "mot.txt", "tracks.csv", "summary.csv")
FLIGHT_CHART = "flight.png"
ENDED_AFTER_S = 60.0  # With no row for so long, a target is not coming back.
_BOX = ("x", "y", "w", "h")
_RENAMED = {"frames": "frame", "times_s": "time", "ids": "target"}
_PLAIN = ("lost", "confidence", "speed_px_s", "iterations", "matches")


@dataclass(frozen=True)
class Units:
    """What lengths and speeds are stated in: metres if a pixel's size is known, seconds if the rate is."""

    metres_per_px: float | None = None
    nominal_frame_s: float | None = None
    """For frames with no times of their own: the interval that they were given."""

    @property
    def length(self) -> str:
        return "m" if self.metres_per_px else "px"

    @property
    def time(self) -> str:
        return "frame" if self.nominal_frame_s else "s"

    def lengths(self, px: Any) -> Any:
        return px * (self.metres_per_px or 1)

    def speeds(self, px_s: Any) -> Any:
        return self.lengths(px_s) * (self.nominal_frame_s or 1)


class PathsWriter:
    """All of `FILES`, from rows that come in order of time. It holds only the targets that may yet go on."""

    def __init__(self, folder: Path, table: TableWriter, units: Units) -> None:
        self.targets = 0
        self._folder = folder
        self._table = table
        self._units = units
        self._lives: dict[int, _Life] = {}
        self._first_target: int | None = None

    def add(self, paths: Paths, frames: Iterable[int]) -> None:
        """`frames` are those that the tracker saw."""
        columns = {_RENAMED.get(name, name): getattr(paths, name) for name in (*_RENAMED, *_PLAIN)}
        columns |= unstack(paths.boxes, *_BOX) | unstack(paths.path_xy, "path_x", "path_y")
        columns |= {"label": paths.labels, "filled": paths.filled, "jumped": paths.has_jumped}
        self._table.add(**columns | ({"speed_px_s": None} if self._units.nominal_frame_s else {}))
        self._table.flush()
        self._first_target = self._first_target or min(paths.ids, default=None)
        with (self._folder / "boxes.txt").open("a") as file:
            write_boxes(file, box_rows(paths).boxes_at(np.fromiter(frames, int), self._first_target or 1))
        with (self._folder / "mot.txt").open("a") as file:
            write_mot(file, box_rows(paths[~paths.lost]), paths.confidence[~paths.lost])
        write_csv(self._folder / "tracks.csv", _track_columns(paths, self._units), appends=True)
        for target, own in paths.by_target():
            self._lives.setdefault(target, _Life(own[:0])).add(own)

    def sum_up(self, ended_by_s: float = np.inf) -> None:
        """A row of `summary.csv` for each target that had ended by then."""
        ended = [
            n for n, life in sorted(self._lives.items()) if life.last.times_s[0] < ended_by_s - ENDED_AFTER_S
        ]
        lives = [life for life in map(self._lives.pop, ended) if life.ends]
        write_csv(self._folder / "summary.csv", _summary_columns(lives, self._units), appends=True)
        self.targets += len(lives)

    def close(self) -> None:
        with self._table:
            self.sum_up()


@dataclass
class _Life:
    """One target's totals. `last` is its last row, and `ends` the first and last in which it was held."""

    last: Paths
    ends: Paths | None = None
    seen: int = 0
    lost: int = 0
    length_px: float = 0
    duration_s: float = 0
    top_px_s: float = 0

    def add(self, rows: Paths) -> None:
        length_px, duration_s = Paths.joined([self.last, rows]).flown()
        self.length_px += length_px
        self.duration_s += duration_s
        self.top_px_s = np.nanmax(rows.speed_px_s, initial=self.top_px_s)
        self.seen += int((~rows.lost & ~rows.filled).sum())
        self.lost += int(rows.lost.sum())
        held = Paths.joined([self.ends or rows[:0], rows[~rows.lost]])
        self.ends = held[np.array([0, -1])] if len(held) else None
        self.last = rows[np.array([-1])]


def write_paths(
    folder: Path, paths: Paths, frames: Iterable[int], about: Mapping[str, Any], units: Units
) -> None:
    """All of `FILES`, into a folder that has none of them."""
    writer = PathsWriter(folder, TableWriter(folder / "boxes.parquet", "boxes", about), units)
    writer.add(paths, frames)
    writer.close()


def draw_flights(folder: Path, paths: Paths, units: Units, start_s: float) -> None:
    places: dict[int, list[np.ndarray]] = {}
    speeds: dict[int, list[np.ndarray]] = {}
    for target, own in paths[np.isfinite(paths.speed_px_s)].by_target():
        breaks = np.flatnonzero(own.has_jumped[1:]) + 1
        when = own.frames if units.nominal_frame_s else own.times_s - start_s
        places[target] = np.split(units.lengths(own.path_xy), breaks)
        speeds[target] = np.split(np.column_stack([when, units.speeds(own.speed_px_s)]), breaks)
    write_image(folder / FLIGHT_CHART, flight_chart(places, speeds, units.length, units.time))


def read_paths(run: Path) -> Paths:
    """What an earlier run wrote."""
    rows = read_table(run / "boxes.parquet", "boxes")
    plain: dict[str, Any] = {name: rows[_RENAMED.get(name, name)] for name in (*_RENAMED, *_PLAIN)}
    return Paths(
        **plain,
        boxes=stack(rows, *_BOX).astype(float),
        path_xy=stack(rows, "path_x", "path_y"),
        labels=rows["label"],
        filled=rows["filled"].astype(bool),
        has_jumped=rows["jumped"].astype(bool),
    )


def box_rows(paths: Paths) -> BoxRows:
    return BoxRows(paths.frames, paths.ids, paths.boxes)


def _times(times_s: np.ndarray, units: Units) -> np.ndarray:
    """As text, to the millisecond however late the clock."""
    return np.array(["" if units.nominal_frame_s else f"{time_s:.3f}" for time_s in times_s], object)


def _track_columns(paths: Paths, units: Units) -> Columns:
    paths = paths[np.lexsort((paths.frames, paths.ids))]
    boxes = np.where(paths.lost[:, None], np.nan, paths.boxes)
    return {
        "target": paths.ids,
        "frame": paths.frames,
        "time_s": _times(paths.times_s, units),
        "state": np.select([paths.lost, paths.filled], ["lost", "filled"], "tracked"),
        "confidence": paths.confidence.round(3),
        **unstack(centre_of(boxes).round(2), "centre_x_px", "centre_y_px"),
        **unstack(boxes[:, 2:].round(2), "width_px", "height_px"),
        **unstack(units.lengths(paths.path_xy), f"path_x_{units.length}", f"path_y_{units.length}"),
        f"speed_{units.length}_{units.time}": units.speeds(paths.speed_px_s),
        "label": np.array(list(map(as_text, paths.labels)), object),
    }


def _summary_columns(lives: list[_Life], units: Units) -> dict[str, list[Any]]:
    speed = f"speed_{units.length}_{units.time}"
    names = ["target", "first_frame", "last_frame", "first_time_s", "last_time_s", "frames_seen"]
    names += ["frames_lost", f"path_length_{units.length}", f"mean_{speed}", f"top_{speed}", "label"]
    rows = []
    for life in lives:
        assert life.ends
        speeds = (
            units.speeds(np.array([life.length_px / life.duration_s, life.top_px_s]))
            if life.duration_s
            else [None] * 2
        )
        when = [*life.ends.frames, *_times(life.ends.times_s, units)]
        label = as_text(life.last.labels[0])
        rows.append(
            [life.last.ids[0], *when, life.seen, life.lost, units.lengths(life.length_px), *speeds, label]
        )
    return {name: [row[column] for row in rows] for column, name in enumerate(names)}
