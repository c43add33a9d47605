"""Fetch one sequence or model into a folder that appears only when it is whole."""

import hashlib
import shutil
import time
from collections.abc import Mapping
from pathlib import Path
from typing import IO

from filelock import FileLock

from tiepoint.core.errors import TiepointError, TransientError
from tiepoint.lab.downloads.catalogue import Listing, Part
from tiepoint.lab.downloads.mirrors import MIRRORS, locate
from tiepoint.lab.downloads.remote import open_remote
from tiepoint.lab.downloads.unpack import DamagedFileError, copying, unpack

RETRY_DELAYS_S = (1.0, 2.0, 5.0, 15.0, 30.0)


def fetch(source: Listing, target: Path, scratch: Path, mirrors: Mapping[str, str]) -> None:
    """A `target` that holds anything is finished, and is left alone.

    `scratch`, on the same disk, keeps what has arrived so far, for the next try to go on from.
    """
    if target.is_dir() and any(target.iterdir()):
        return
    print(f"Terms: {source.terms}", flush=True)
    work = scratch / _key(str(target), target.name)
    work.mkdir(parents=True, exist_ok=True)
    folders = [work / str(number) for number in range(len(source.parts))]
    for part, folder in zip(source.parts, folders, strict=True):
        place = locate(part.url, mirrors)
        try:
            _persevere(part, place, folder, scratch)
        except TiepointError as error:
            raise type(error)(
                f"{part.name}: {error}. A mirror, an archive or an unpacked folder can stand in:"
                f" add `{part.url}: STAND-IN` to {MIRRORS}"
            ) from None
    for folder in folders[1:]:
        shutil.copytree(folder, folders[0], dirs_exist_ok=True)
    target.parent.mkdir(parents=True, exist_ok=True)
    folders[0].replace(target)
    shutil.rmtree(work)


def _persevere(part: Part, place: str | Path, folder: Path, scratch: Path) -> None:
    """Only failures with nothing gained between them count against the limit."""
    delays_s = list(RETRY_DELAYS_S)
    most_bytes = 0
    while not folder.exists():
        try:
            _fetch_part(part, place, folder, scratch)
        except TransientError as error:
            own = [*folder.parent.rglob("*"), *scratch.glob(f"*-{part.name}.*-part")]
            if (arrived := sum(file.stat().st_size for file in own)) > most_bytes:
                most_bytes = arrived
                delays_s = list(RETRY_DELAYS_S)
            if not delays_s:
                raise TransientError(f"the download keeps failing ({error})") from None
            time.sleep(delays_s.pop(0))


def _fetch_part(part: Part, place: str | Path, folder: Path, scratch: Path) -> None:
    if isinstance(place, Path):
        if not place.exists():
            raise TiepointError(f"{place}: no such file or folder")
        _take(part, place, folder, f"{place.absolute()} {place.stat().st_mtime_ns}").replace(folder)
        return
    archive = scratch / _key(place, part.name)
    with FileLock(f"{archive}.lock"):  # Stages for several sequences may want one archive at once.
        if not archive.exists():
            with open_remote(place) as remote:
                if part.shared and remote.has_ranges:
                    arrived = _take(part, remote.content, folder, remote.version)
                else:
                    arrived = Path(f"{archive}.{_key(remote.version, 'part')}")
                    for stale in set(scratch.glob(f"{archive.name}.*-part")) - {arrived}:
                        stale.unlink()
                    with arrived.open("ab" if remote.has_ranges else "wb") as file:
                        remote.content.seek(file.tell())
                        with copying(scratch, (remote.size or 0) - file.tell()) as copy:
                            copy(remote.content, file)
            arrived.replace(folder if arrived.is_dir() else archive)
    if not folder.exists():
        try:
            _take(part, archive, folder, str(archive.stat().st_mtime_ns)).replace(folder)
        except DamagedFileError:
            archive.unlink(missing_ok=True)
            raise
        if not part.shared:  # A shared archive that had to come whole is kept for its other sequences.
            archive.unlink()


def _take(part: Part, source: Path | IO[bytes], folder: Path, version: str) -> Path:
    """The part's files, in a folder beside `folder`. An earlier try's count if of this `version`."""
    files = Path(f"{folder}.{_key(version, 'part')}", "files")
    files.mkdir(parents=True, exist_ok=True)
    if part.keep is None:
        assert isinstance(source, Path)
        with (source / part.name if source.is_dir() else source).open("rb") as file:
            digest = hashlib.file_digest(file, "sha256").hexdigest()
            if not digest.startswith(part.sha256 or ""):
                raise DamagedFileError(f"its SHA-256 is {digest}, but the published one starts {part.sha256}")
        shutil.copyfile(file.name, files / part.name)
    elif not unpack(source, part.keep, files):
        inner = unpack(source, part.inner, files.parent) if part.inner else []
        if not inner or not unpack(inner[0], part.keep, files):
            # A shared archive may be sound, and only the sequence's name wrong.
            fault = TiepointError if part.shared else DamagedFileError
            raise fault(f"holds none of the files wanted ({part.keep})")
    return files


def _key(text: str, label: str) -> str:
    return f"{hashlib.sha256(text.encode()).hexdigest()[:12]}-{label}"
