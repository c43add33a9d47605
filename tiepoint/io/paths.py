"""Targets' paths as a table, as benchmarks' text files, and as spreadsheets."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np

from tiepoint.io.boxes import BoxRows, write_boxes, write_mot
from tiepoint.io.outputs import write_csv
from tiepoint.io.tables import Columns, TableWriter, read_table, stack, unstack
from tiepoint.tracking.boxes import centre_of
from tiepoint.tracking.results import Paths

FILES = ("boxes.parquet", "boxes.txt", "mot.txt", "tracks.csv", "summary.csv")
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

    def speeds(self, paths: Paths) -> np.ndarray:
        return self.lengths(paths.speed_px_s) * (self.nominal_frame_s or 1)


def write_paths(
    folder: Path, paths: Paths, frames: Sequence[int], about: Mapping[str, Any], units: Units
) -> None:
    """All of `FILES`. `frames` are those that the tracker saw."""
    columns = {_RENAMED.get(name, name): getattr(paths, name) for name in (*_RENAMED, *_PLAIN)}
    columns |= unstack(paths.boxes, *_BOX) | unstack(paths.path_xy, "path_x", "path_y")
    columns |= {"label": paths.labels, "filled": paths.filled}
    with TableWriter(folder / "boxes.parquet", "boxes", about) as table:
        table.add(**columns | ({"speed_px_s": None} if units.nominal_frame_s else {}))
    write_boxes(folder / "boxes.txt", box_rows(paths).boxes_at(np.array(frames), min(paths.ids, default=1)))
    write_mot(folder / "mot.txt", box_rows(paths[~paths.lost]), paths.confidence[~paths.lost])
    write_csv(folder / "tracks.csv", _track_columns(paths, units))
    write_csv(folder / "summary.csv", _summary_columns(paths, units))


def read_paths(run: Path) -> Paths:
    """What an earlier run wrote. Its jumps show only as missing speeds."""
    rows = read_table(run / "boxes.parquet", "boxes")
    count = len(rows["frame"])
    plain: dict[str, Any] = {name: rows[_RENAMED.get(name, name)] for name in (*_RENAMED, *_PLAIN)}
    return Paths(
        **plain,
        boxes=stack(rows, *_BOX).astype(float),
        path_xy=stack(rows, "path_x", "path_y"),
        labels=rows["label"],
        filled=rows["filled"].astype(bool),
        has_jumped=np.zeros(count, bool),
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
        f"speed_{units.length}_{units.time}": units.speeds(paths),
    }


def _summary_columns(paths: Paths, units: Units) -> dict[str, list[Any]]:
    speed = f"speed_{units.length}_{units.time}"
    names = ["target", "first_frame", "last_frame", "first_time_s", "last_time_s", "frames_seen"]
    names += ["frames_lost", f"path_length_{units.length}", f"mean_{speed}", f"top_{speed}"]
    rows = []
    for target, own in paths.by_target():
        ends = np.flatnonzero(~own.lost)[[0, -1]]
        length_px, duration_s = own.flown()
        mean = units.lengths(length_px) / duration_s * (units.nominal_frame_s or 1) if duration_s else None
        top = np.nanmax(units.speeds(own)) if duration_s else None
        counts = [(~own.lost & ~own.filled).sum(), own.lost.sum()]
        when = [*own.frames[ends], *_times(own.times_s[ends], units)]
        rows.append([target, *when, *counts, units.lengths(length_px), mean, top])
    return {name: [row[column] for row in rows] for column, name in enumerate(names)}
