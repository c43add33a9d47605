"""Write results so that they appear whole or not at all."""

import csv
import hashlib
import json
import math
import os
import shutil
import tempfile
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager, nullcontext, suppress
from pathlib import Path
from typing import Any

import numpy as np
from filelock import FileLock, Timeout

from tiepoint.core.errors import TiepointError
from tiepoint.core.scores import Scores

MANIFEST = ".tiepoint.json"
"""In a command's folder: for each job, the SHA-256 of each file that it wrote."""
LOCK = ".tiepoint.lock"
SCRATCH_PREFIX = ".partial-"
Manifest = dict[str, dict[str, str]]


@contextmanager
def atomic_directory(
    folder: str | Path, job: str | None = None, inputs: Iterable[Path] = ()
) -> Iterator[Path]:
    """A scratch folder whose files move into `folder` only if the block succeeds.

    With `job`, the folder is the user's. One run at a time may write there, and it replaces only what
    tiepoint wrote and nobody changed since, and none of its `inputs`. What else the same job wrote there
    would pass for part of this result, so that goes too. Without `job`, the folder is the pipeline's own.
    """
    folder = Path(folder)
    if folder.exists() and not folder.is_dir():
        raise TiepointError(f"{folder}: is a file, but the output must be a folder")
    is_new = not folder.exists()
    folder.mkdir(parents=True, exist_ok=True)
    try:
        with (
            _alone_in(folder) if job else nullcontext(),
            tempfile.TemporaryDirectory(dir=folder, prefix=SCRATCH_PREFIX) as scratch,
        ):
            yield Path(scratch)
            stale = _account_for(Path(scratch), folder, job, list(inputs)) if job else []
            for name, file in _files(Path(scratch)).items():
                (folder / name).parent.mkdir(parents=True, exist_ok=True)
                file.replace(folder / name)
            for file in stale:
                file.unlink()
    finally:
        if is_new and not any(folder.iterdir()):
            folder.rmdir()


def refuse_to_replace(folder: Path, patterns: Iterable[str], inputs: Sequence[Path] = ()) -> None:
    """Raise if a file that one of the patterns names is the user's."""
    manifest = _read_manifest(folder)
    for file in (file for pattern in patterns for file in sorted(folder.glob(pattern))):
        if reason := _reason_to_keep(file, folder, manifest, inputs):
            raise TiepointError(f"{file}: {reason}; move it, or choose another `output`")


def is_foreign(file: Path) -> bool:
    """Whether it exists, and is not a finished job's output, which a rerun could make again."""
    return bool(_reason_to_keep(file, file.parent, _read_manifest(file.parent), ()))


def own_names(folder: Path) -> set[str]:
    """The files that commands have written into a folder, as paths relative to it."""
    return {name for files in _read_manifest(folder).values() for name in files}


@contextmanager
def _alone_in(folder: Path) -> Iterator[None]:
    """The system frees a killed run's lock, so any scratch folder found under the lock is a dead run's."""
    lock = FileLock(folder / LOCK, timeout=0)
    try:
        lock.acquire()
    except Timeout:
        raise TiepointError(
            f"{folder}: another run is writing there; wait, or choose another `output`"
        ) from None
    try:
        for scratch in folder.glob(SCRATCH_PREFIX + "[a-z0-9_]" * 8):
            shutil.rmtree(scratch, ignore_errors=True)
        yield
    finally:
        with suppress(OSError):
            (folder / LOCK).unlink()
        lock.release()


def _reason_to_keep(file: Path, folder: Path, manifest: Manifest, inputs: Sequence[Path]) -> str | None:
    if not os.path.lexists(file):
        return None
    # An input folder that also takes the output does not make the run's own files inputs.
    given = {each.resolve() for each in inputs} - {folder.resolve(), *folder.resolve().parents}
    if given & {file.resolve(), *file.resolve().parents}:
        return "is an input of this run"
    name = file.relative_to(folder).as_posix()
    if not file.is_file() or _digest(file) not in (files.get(name) for files in manifest.values()):
        return "tiepoint did not write this, or it has changed since"
    return None


def _account_for(scratch: Path, folder: Path, job: str, inputs: Sequence[Path]) -> list[Path]:
    """Put the manifest among the new files. Returns what is left in `folder` of the job's earlier run."""
    manifest = _read_manifest(folder)
    written = {name: _digest(file) for name, file in _files(scratch).items()}
    for name in written:
        if reason := _reason_to_keep(folder / name, folder, manifest, inputs):
            aside = Path(tempfile.mkdtemp(dir=folder, prefix="result-"))
            for file in scratch.iterdir():
                file.replace(aside / file.name)
            raise TiepointError(f"{folder / name}: {reason}, so the result is in {aside}")
    others = {
        other: {n: d for n, d in files.items() if n not in written} for other, files in manifest.items()
    }
    left = others.get(job, {})
    # Names come from listing the folder, so a manifest cannot point outside it.
    found = [file for name, file in _files(folder).items() if name in left] if left else []
    stale = [file for file in found if not _reason_to_keep(file, folder, manifest, inputs)]
    write_json(scratch / MANIFEST, others | {job: written})
    return stale


def _read_manifest(folder: Path) -> Manifest:
    return read_json(folder / MANIFEST) if (folder / MANIFEST).exists() else {}


def _files(folder: Path) -> dict[str, Path]:
    return {file.relative_to(folder).as_posix(): file for file in sorted(folder.rglob("*")) if file.is_file()}


def _digest(path: Path) -> str:
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()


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
