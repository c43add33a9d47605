"""Fetch one sequence or model into a folder that appears only when it is whole."""

import hashlib
import shutil
from collections.abc import Mapping
from pathlib import Path

from filelock import FileLock

from tiepoint.core.errors import TiepointError
from tiepoint.lab.downloads.catalogue import Part, Source
from tiepoint.lab.downloads.disk import copy, progress, require_space
from tiepoint.lab.downloads.mirrors import MIRRORS, locate
from tiepoint.lab.downloads.remote import RemoteFile
from tiepoint.lab.downloads.unpack import DamagedFileError, unpack


def fetch(source: Source, target: Path, scratch: Path, mirrors: Mapping[str, str]) -> None:
    """A `target` that holds anything is finished, and is left alone.

    `scratch`, on the same disk, keeps what has arrived so far, for the next try to go on from.
    """
    if target.is_dir() and any(target.iterdir()):
        return
    print(f"Terms: {source.terms}", flush=True)
    work = scratch / _key(str(target), target.name)
    folders = [work / str(number) for number in range(len(source.parts))]
    for part, folder in zip(source.parts, folders, strict=True):
        if folder.exists():
            continue
        try:
            _fetch_part(part, locate(part.url, mirrors), folder, scratch)
        except TiepointError as error:
            raise type(error)(
                f"{error}. A mirror, an archive or an unpacked folder can stand in:"
                f" add `{part.url}: STAND-IN` to {MIRRORS}"
            ) from None

    whole = work / "whole"
    for folder in folders:
        for file in [path for path in folder.rglob("*") if path.is_file()]:
            (whole / file.relative_to(folder)).parent.mkdir(parents=True, exist_ok=True)
            file.replace(whole / file.relative_to(folder))
    target.parent.mkdir(parents=True, exist_ok=True)
    whole.replace(target)
    shutil.rmtree(work)


def _fetch_part(part: Part, place: str | Path, folder: Path, scratch: Path) -> None:
    if isinstance(place, Path):
        if not place.exists():
            raise TiepointError(f"{place}: no such file or folder")
        _take(part, place, folder, version=f"{place.absolute()} {place.stat().st_mtime_ns}")
        return
    scratch.mkdir(parents=True, exist_ok=True)
    archive = scratch / _key(place, _file_name(part))
    if not archive.exists():
        with RemoteFile(place) as remote:
            if part.shared and remote.has_ranges:
                _take(part, remote, folder, remote.version)
                return
        _download(place, archive)
    try:
        _take(part, archive, folder, version=str(archive.stat().st_mtime_ns))
    except DamagedFileError:
        archive.unlink(missing_ok=True)
        raise
    if not part.shared:  # A shared archive that had to come whole is kept for its other sequences.
        archive.unlink()


def _download(url: str, archive: Path) -> None:
    # Stages for several sequences may want one archive at once.
    with FileLock(f"{archive}.lock"):
        if archive.exists():
            return
        with RemoteFile(url) as remote:
            partial = archive.with_name(f"{archive.name}.{_key(remote.version, 'part')}")
            for stale in set(archive.parent.glob(f"{archive.name}.*-part")) - {partial}:
                stale.unlink()
            with partial.open("ab") as file:
                done = remote.seek(file.tell())
                require_space(archive.parent, (remote.size or 0) - done)
                with progress(remote.name.rpartition("/")[2], remote.size, done) as bar:
                    copy(remote, file, bar)
        partial.replace(archive)


def _take(part: Part, source: Path | RemoteFile, folder: Path, version: str) -> None:
    """Make `folder`. Files from an earlier try count only if they came from the same `version`."""
    work = folder.with_name(f"{folder.name}.{_key(version, 'part')}")
    files = work / "files"
    files.mkdir(parents=True, exist_ok=True)
    if part.keep is None:
        assert isinstance(source, Path)
        _copy_checked(
            source / _file_name(part) if source.is_dir() else source, files / _file_name(part), part
        )
    elif not unpack(source, part.keep, files):
        inner = unpack(source, part.inner, work) if part.inner else []
        if not inner or not unpack(inner[0], part.keep, files):
            # A shared archive may be sound, and only the sequence's name wrong.
            fault = TiepointError if part.shared else DamagedFileError
            raise fault(f"{source.name}: holds none of the files wanted ({part.keep})")
    files.replace(folder)


def _copy_checked(source: Path, target: Path, part: Part) -> None:
    if not source.is_file():
        raise TiepointError(f"{source}: no such file")
    with source.open("rb") as file:
        digest = hashlib.file_digest(file, "sha256").hexdigest()
    if not digest.startswith(part.sha256 or ""):
        raise DamagedFileError(
            f"{target.name}: its SHA-256 is {digest}, but the published one starts {part.sha256}"
        )
    require_space(target.parent, source.stat().st_size)
    shutil.copyfile(source, target)


def _file_name(part: Part) -> str:
    return part.url.rpartition("/")[2]


def _key(text: str, label: str) -> str:
    return f"{hashlib.sha256(text.encode()).hexdigest()[:12]}-{label}"
