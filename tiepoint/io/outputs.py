"""Write results so that they appear whole or not at all."""

import csv
import hashlib
import json
import math
import tempfile
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import numpy as np

from tiepoint.core.errors import TiepointError

Scores = dict[str, float | None]
"""Measures by name; None where the data does not allow one."""
MANIFEST = ".tiepoint.json"
"""In a command's folder: for each job, the SHA-256 of each file that it wrote."""


@contextmanager
def atomic_directory(folder: str | Path, job: str | None = None) -> Iterator[Path]:
    """A scratch folder whose files move into `folder` only if the block succeeds.

    Files of the same names are replaced. Other files that the same `job` wrote there earlier would pass for
    part of this result, so they go, unless they were changed since. Nothing else in `folder` is touched.
    """
    folder = Path(folder)
    if folder.exists() and not folder.is_dir():
        raise TiepointError(f"{folder}: is a file, but the output must be a folder")
    is_new = not folder.exists()
    manifest = _read_manifest(folder) if job else {}
    folder.mkdir(parents=True, exist_ok=True)
    try:
        with tempfile.TemporaryDirectory(dir=folder, prefix=".partial-") as scratch:
            yield Path(scratch)
            stale = _update_manifest(manifest, job, Path(scratch), folder) if job else []
            for name, file in _files(Path(scratch)).items():
                (folder / name).parent.mkdir(parents=True, exist_ok=True)
                file.replace(folder / name)
            for file in stale:
                file.unlink()
    finally:
        if is_new and not any(folder.iterdir()):
            folder.rmdir()


def is_foreign(file: Path) -> bool:
    """Whether it exists, and is not a finished job's output, which a rerun could make again."""
    digests = [files.get(file.name) for files in _read_manifest(file.parent).values()]
    return file.exists() and _digest(file) not in digests


def _read_manifest(folder: Path) -> dict[str, dict[str, str]]:
    return read_json(folder / MANIFEST) if (folder / MANIFEST).exists() else {}


def _update_manifest(manifest: dict[str, dict[str, str]], job: str, new: Path, folder: Path) -> list[Path]:
    """Write it among the new files. Returns what is left in `folder` of the job's earlier run."""
    written = {name: _digest(file) for name, file in _files(new).items()}
    write_json(new / MANIFEST, manifest | {job: written})
    left = {name: digest for name, digest in manifest.get(job, {}).items() if name not in written}
    # Names come from listing the folder, so a manifest cannot point outside it.
    found = _files(folder) if left else {}
    return [file for name, file in found.items() if name in left and _digest(file) == left[name]]


def _files(folder: Path) -> dict[str, Path]:
    return {file.relative_to(folder).as_posix(): file for file in sorted(folder.rglob("*")) if file.is_file()}


def _digest(path: Path) -> str:
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()


def write_json(path: Path, content: Mapping[str, Any]) -> None:
    path.write_text(json.dumps(content, indent=2, ensure_ascii=False, allow_nan=False) + "\n", "utf-8")


def read_json(path: Path) -> dict[str, Any]:
    try:
        return dict(json.loads(path.read_text("utf-8-sig")))
    except (ValueError, TypeError) as error:
        raise TiepointError(f"{path}: not a JSON object ({error})") from None


def write_metrics(folder: Path, scores: Scores, about: Mapping[str, Any]) -> dict[str, Any]:
    """Write a command's `metrics.json`, and return its content."""
    content = {"scores": rounded(scores), **about}
    write_json(folder / "metrics.json", content)
    return content


def write_csv(path: Path, columns: Mapping[str, Sequence[Any] | np.ndarray]) -> None:
    with path.open("w", newline="", encoding="utf-8") as file:
        writer = csv.writer(file, lineterminator="\n")
        writer.writerow(columns)
        writer.writerows(zip(*(map(_plain, column) for column in columns.values()), strict=True))


def rounded(scores: Scores) -> Scores:
    return {name: _plain(value) for name, value in scores.items()}


def _plain(value: Any) -> Any:
    """A Python scalar of six significant digits; None for a measure that came out undefined."""
    value = value.item() if isinstance(value, np.generic) else value
    if isinstance(value, float):
        return float(f"{value:.6g}") if math.isfinite(value) else None
    return value
