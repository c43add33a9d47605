"""A season's tables, which gather those of its clips."""

import csv
from collections.abc import Mapping, Sequence
from datetime import UTC, datetime, timedelta
from pathlib import Path
from typing import Any, NamedTuple

from tiepoint.core.scores import Scores
from tiepoint.io.dates import start_date
from tiepoint.io.outputs import METRICS, as_text, read_json

CLIPS = "clips"
SEASON_FILES = ("summary.csv", "clips.csv")
CLIP_COLUMNS = ("clip", "date", "frames", "targets", "most_at_once", "fault", "notes")
EPOCH_CLOCK_S = 1e9  # Frames stamped later than this, in 2001, carry Unix time.
Row = dict[str, Any]


class SeasonClip(NamedTuple):
    name: str
    footage: Path
    run: Path


def write_season(
    folder: Path, clips: Sequence[SeasonClip], faults: Mapping[str, str]
) -> tuple[Scores, list[str]]:
    """`SEASON_FILES`. `faults` are by the clips' names. Returns the season's scores and notes."""
    overview: list[Row] = []
    targets: list[Row] = []
    for name, clip, run in clips:
        date = start_date(clip)
        row: Row = {"clip": as_text(name), "date": _iso(date), "fault": as_text(faults.get(name, ""))}
        if (run / METRICS).exists() and (run / "summary.csv").exists():
            metrics = read_json(run / METRICS)
            row |= {key: metrics["scores"].get(key) for key in ("frames", "targets", "most_at_once")}
            row["notes"] = as_text("; ".join(metrics.get("notes", ())))
            start_s = metrics.get("start_s", 0.0)
            targets += [
                {"clip": row["clip"], **_dates(own, date, start_s), **own}
                for own in _read(run / "summary.csv")
            ]
        overview.append(row)
    _write(folder / "clips.csv", overview, CLIP_COLUMNS)
    _write(folder / "summary.csv", targets, ("clip", "first_seen", "last_seen", "target"))
    scores: Scores = {
        "clips": len(clips),
        "frames": sum(row.get("frames") or 0 for row in overview),
        "targets": len(targets),
        "most_at_once": max((row.get("most_at_once") or 0 for row in overview), default=0),
    }
    noted = sum(bool(row.get("notes")) for row in overview)
    return scores, [f"{noted} of {len(clips)} clips have notes in clips.csv"] if noted else []


def _dates(target: Row, date: datetime | None, start_s: float) -> Row:
    """`start_s` is the time of the clip's first frame on its own clock."""
    dates = {}
    for end in ("first", "last"):
        time_s = float(target[f"{end}_time_s"] or "nan")
        if time_s > EPOCH_CLOCK_S:
            dates[f"{end}_seen"] = _iso(datetime.fromtimestamp(time_s, UTC))
        elif date and time_s >= start_s - 1:
            dates[f"{end}_seen"] = _iso(date + timedelta(seconds=time_s - start_s))
    return dates


def _iso(date: datetime | None) -> str:
    return date.isoformat(" ", "seconds") if date else ""


def _read(path: Path) -> list[Row]:
    with path.open(newline="", encoding="utf-8-sig") as file:
        return list(csv.DictReader(file))


def _write(path: Path, rows: list[Row], first: tuple[str, ...]) -> None:
    """Clips may differ in their columns, as where one has no rate for its speeds."""
    names = dict.fromkeys([*first, *(name for row in rows for name in row)])
    with path.open("w", newline="", encoding="utf-8", errors="backslashreplace") as file:
        writer = csv.DictWriter(file, names, lineterminator="\n")
        writer.writeheader()
        writer.writerows(rows)
