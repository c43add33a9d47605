"""Write results so that they appear whole or not at all."""

import csv
import json
import math
import os
import tempfile
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import numpy as np

from tiepoint.core.errors import TiepointError
from tiepoint.core.scores import Scores

METRICS = "metrics.json"
SCRATCH_PREFIX = ".partial-"


@contextmanager
def atomic_directory(folder: str | Path) -> Iterator[Path]:
    """A scratch folder whose files move into `folder`, over any there, only if the block succeeds."""
    folder = Path(folder)
    is_new = not folder.exists()
    folder.mkdir(parents=True, exist_ok=True)
    try:
        with tempfile.TemporaryDirectory(dir=folder, prefix=SCRATCH_PREFIX) as scratch:
            yield Path(scratch)
            move_files(files_in(Path(scratch)), folder)
    finally:
        if is_new and not any(folder.iterdir()):
            folder.rmdir()


def files_in(folder: Path) -> dict[str, Path]:
    """By their paths relative to it."""
    return {file.relative_to(folder).as_posix(): file for file in sorted(folder.rglob("*")) if file.is_file()}


def move_files(files: Mapping[str, Path], folder: Path) -> None:
    for name, file in files.items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        file.replace(folder / name)


def write_json(path: Path, content: Mapping[str, Any]) -> None:
    text = json.dumps(content, indent=2, ensure_ascii=False, allow_nan=False)
    path.write_text(text + "\n", "utf-8", "backslashreplace")  # A file's name need not be UTF-8.


def read_json(path: Path) -> dict[str, Any]:
    try:
        return dict(json.loads(path.read_text("utf-8-sig")))
    except (ValueError, TypeError) as error:
        raise TiepointError(f"{path}: not a JSON object ({error})") from None


def write_metrics(folder: Path, scores: Scores, about: Mapping[str, Any]) -> dict[str, Any]:
    """Write a command's `metrics.json`, and return its content."""
    content = {"scores": rounded(scores), **about}
    write_json(folder / METRICS, content)
    return content


def write_csv(path: Path, columns: Mapping[str, Sequence[Any] | np.ndarray], appends: bool = False) -> None:
    """An empty file gets the header."""
    with path.open("a" if appends else "w", newline="", encoding="utf-8") as file:
        writer = csv.writer(file, lineterminator="\n")
        if not file.tell():
            writer.writerow(columns)
        writer.writerows(zip(*(map(_plain, column) for column in columns.values()), strict=True))


def as_text(text: str | None) -> str:
    """For a CSV cell, which a spreadsheet would otherwise run as a formula."""
    return f"'{text}" if text and text[0] in "=+-@\t\r" else text or ""


def rounded(scores: Scores) -> Scores:
    return {name: _plain(value) for name, value in scores.items()}


def _plain(value: Any) -> Any:
    """A Python scalar of six significant digits; None for a measure that came out undefined."""
    value = value.item() if isinstance(value, np.generic) else value
    if isinstance(value, float):
        return float(f"{value:.6g}") if math.isfinite(value) else None
    return value


def relative_path(path: str | Path, folder: Path) -> str:
    """How a result names its input, so that the two can move together."""
    return os.path.relpath(Path(path).resolve(), folder.resolve())
