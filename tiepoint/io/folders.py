"""A command's output folder, which is the user's: tiepoint replaces only what it wrote there itself."""

import hashlib
import os
import shutil
import tempfile
from collections.abc import Iterable, Iterator, Sequence
from contextlib import ExitStack, contextmanager, suppress
from datetime import UTC, datetime
from fnmatch import fnmatchcase
from itertools import count
from pathlib import Path
from typing import Self

from filelock import FileLock, Timeout

from tiepoint.core.errors import TiepointError
from tiepoint.io.outputs import SCRATCH_PREFIX, files_in, move_files, read_json, write_json

MANIFEST = ".tiepoint.json"
"""For each job, the SHA-256 of each file that it wrote; or for a live run, `LIVE` by each of its patterns."""
LIVE = "live"
LOCK = ".tiepoint.lock"
EARLIER = "earlier"
Manifest = dict[str, dict[str, str]]


class OutputFolder:
    """Held by one run at a time, which writes into `work`, and then calls `commit` or leaves no trace.

    `work` is a scratch folder, so that the files appear together. A live run writes in place instead.
    What else the same job wrote earlier would pass for part of the new result, so that goes too. Only a
    whole result replaces another. A live run's files cannot be made again, so they are never deleted.
    Whatever must make way but is kept goes into `earlier/TIME`.

    `writes` has patterns for the files to come. One of the user's, or an input, in their way is refused.
    """

    def __init__(
        self, folder: Path, job: str, inputs: Iterable[Path], writes: Sequence[str], is_live: bool = False
    ) -> None:
        self.work = folder
        self._folder = folder
        self._job = job
        self._inputs = list(inputs)
        self._writes = writes
        self._is_live = is_live
        self._is_committed = False

    def __enter__(self) -> Self:
        folder = self._folder
        if folder.exists() and not folder.is_dir():
            raise TiepointError(f"{folder}: is a file, but the output must be a folder")
        with ExitStack() as stack:
            if not folder.exists():
                stack.callback(_remove_if_empty, folder)
            folder.mkdir(parents=True, exist_ok=True)
            stack.enter_context(alone_in(folder))
            refuse_to_replace(folder, self._writes, self._inputs)
            if self._is_live:
                self._make_room(stack)
            else:
                self.work = Path(
                    stack.enter_context(tempfile.TemporaryDirectory(dir=folder, prefix=SCRATCH_PREFIX))
                )
            self._cleanup = stack.pop_all()
        return self

    def __exit__(self, *_: object) -> None:
        self._cleanup.close()

    @property
    def has_work(self) -> bool:
        return self._is_live or any(self.work.iterdir())

    def commit(self, keeps_earlier: bool = False) -> None:
        self._is_committed = True
        if self._is_live:
            return
        folder = self._folder
        manifest = _read_manifest(folder)
        written = {name: _digest(file) for name, file in files_in(self.work).items()}
        for name in written:
            if reason := _reason_to_keep(folder / name, folder, manifest, self._inputs):
                aside = Path(tempfile.mkdtemp(dir=folder, prefix="result-"))
                move_files(files_in(self.work), aside)
                raise TiepointError(f"{folder / name}: {reason}, so the result is in {aside}")
        displaced = self._displaced(manifest, written.keys() | manifest.get(self._job, {}).keys())
        self._set_aside({n: file for n, file in displaced.items() if keeps_earlier or _is_live(n, manifest)})
        for file in displaced.values():
            file.unlink(missing_ok=True)
        for name in written:
            _remove_if_empty(folder / name)  # A killed run's table is a folder of parts.
        self._record(manifest, written)
        move_files(files_in(self.work), folder)

    def _make_room(self, stack: ExitStack) -> None:
        """For a live run. If it never gets to work, the folder is put back as it was."""
        folder = self._folder
        manifest = _read_manifest(folder)
        own = dict.fromkeys(self._writes, LIVE)
        aside = self._set_aside(self._displaced(manifest, manifest.get(self._job, {}), self._writes))
        for pattern in self._writes:
            _remove_if_empty(folder / pattern)
        self._record(manifest, own)

        def put_back() -> None:
            if self._is_committed:
                return
            for file in self._displaced({self._job: own}, own).values():
                file.unlink()
            for pattern in self._writes:
                _remove_if_empty(folder / pattern)
            if manifest:
                write_json(folder / MANIFEST, manifest)
            else:
                (folder / MANIFEST).unlink()
            if aside:
                move_files(files_in(aside), folder)
                shutil.rmtree(aside)
                _remove_if_empty(aside.parent)

        stack.callback(put_back)

    def _displaced(
        self, manifest: Manifest, names: Iterable[str], patterns: Iterable[str] = ()
    ) -> dict[str, Path]:
        """Tiepoint's own files of these names or patterns. The folder is listed, so none lies outside it."""
        if not manifest:
            return {}
        names = set(names)
        patterns = [*patterns, *(name for name in _live_patterns(manifest) if name in names)]
        return {
            name: file
            for name, file in files_in(self._folder).items()
            if (name in names or _matches(name, patterns))
            and not _reason_to_keep(file, self._folder, manifest, self._inputs)
        }

    def _set_aside(self, files: dict[str, Path]) -> Path | None:
        """Into a folder named by the time at which the last of them was written."""
        if not files:
            return None
        last = datetime.fromtimestamp(max(file.stat().st_mtime for file in files.values()), UTC)
        names = (f"{last:%Y-%m-%dT%H-%M-%SZ}{f'-{n}' if n else ''}" for n in count())
        aside = next(path for name in names if not (path := self._folder / EARLIER / name).exists())
        move_files(files, aside)
        return aside

    def _record(self, manifest: Manifest, own: dict[str, str]) -> None:
        others = {job: {n: d for n, d in files.items() if n not in own} for job, files in manifest.items()}
        write_json(self._folder / MANIFEST, others | {self._job: own})


@contextmanager
def alone_in(folder: Path) -> Iterator[None]:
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


def _reason_to_keep(file: Path, folder: Path, manifest: Manifest, inputs: Sequence[Path]) -> str | None:
    if not os.path.lexists(file):
        return None
    # An input folder that also takes the output does not make the run's own files inputs.
    given = {each.resolve() for each in inputs} - {folder.resolve(), *folder.resolve().parents}
    if given & {file.resolve(), *file.resolve().parents}:
        return "is an input of this run"
    name = file.relative_to(folder).as_posix()
    if _is_live(name, manifest):
        return None
    if not file.is_file() or _digest(file) not in (files.get(name) for files in manifest.values()):
        return "tiepoint did not write this, or it has changed since"
    return None


def _is_live(name: str, manifest: Manifest) -> bool:
    return _matches(name, _live_patterns(manifest))


def _live_patterns(manifest: Manifest) -> list[str]:
    """A job's entries are all digests or all patterns, so its first one tells."""
    return [name for files in manifest.values() if next(iter(files.values()), None) == LIVE for name in files]


def _matches(name: str, patterns: Iterable[str]) -> bool:
    return any(fnmatchcase(name, pattern) or fnmatchcase(name, f"{pattern}/*") for pattern in patterns)


def _read_manifest(folder: Path) -> Manifest:
    return read_json(folder / MANIFEST) if (folder / MANIFEST).exists() else {}


def _digest(path: Path) -> str:
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()


def _remove_if_empty(folder: Path) -> None:
    with suppress(OSError):
        folder.rmdir()
