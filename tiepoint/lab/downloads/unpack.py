"""Take chosen files out of a zip, a tar or an unpacked folder, and never write outside the target."""

import gzip
import re
import shutil
import stat
import tarfile
import zipfile
import zlib
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from functools import partial
from pathlib import Path, PureWindowsPath
from typing import IO, Any

from tqdm import tqdm

from tiepoint.core.errors import TiepointError, first_line

CHUNK = 1 << 20
COPIES = 2  # DVC's cache holds each file again.
MOST_BYTES = 100e9  # For one sequence. The largest, KITTI 02 in colour, is under 5 GB.


class DamagedFileError(TiepointError):
    pass


@dataclass(frozen=True)
class _Entry:
    path: str
    size: int
    open: Callable[[], Any]


def unpack(source: Path | IO[bytes], keep: str, folder: Path) -> list[Path]:
    """The files whose paths end in `keep`, now in `folder`. Those that are there already are not read."""
    try:
        with _entries(source) as entries:
            chosen = _choose(entries, keep)
            missing = {path: entry for path, entry in chosen.items() if not (folder / path).exists()}
            size = sum(entry.size for entry in missing.values())
            if size > MOST_BYTES:
                raise TiepointError(
                    f"unpacks to {size / 1e9:.0f} GB, past the limit of {MOST_BYTES / 1e9:.0f} GB"
                )
            with copying(folder, size) as copy:
                for path, entry in missing.items():
                    (folder / path).parent.mkdir(parents=True, exist_ok=True)
                    with entry.open() as content, (folder / ".file").open("wb") as file:
                        copy(content, file)
                    (folder / ".file").replace(folder / path)
    except (zipfile.BadZipFile, tarfile.TarError, gzip.BadGzipFile, zlib.error, EOFError) as error:
        raise DamagedFileError(f"not a zip or tar archive, or damaged ({first_line(error)})") from None
    return [folder / path for path in chosen]


@contextmanager
def copying(folder: Path, size: int) -> Iterator[Callable[[IO[bytes], IO[bytes]], None]]:
    """A function that copies streams, `size` bytes in all. It shows its progress."""
    free = shutil.disk_usage(folder).free
    if COPIES * size > free:
        raise TiepointError(
            f"needs {COPIES * size / 1e9:.2f} GB in {folder}, but {free / 1e9:.2f} GB are free"
        )
    with tqdm(total=size, unit="B", unit_scale=True, delay=1) as bar:
        if not bar.fp.isatty():
            bar.mininterval = bar.maxinterval = 30

        def copy(source: IO[bytes], target: IO[bytes]) -> None:
            while chunk := source.read(CHUNK):
                bar.update(target.write(chunk))

        yield copy


def _choose(entries: list[_Entry], keep: str) -> dict[str, _Entry]:
    chosen: dict[str, _Entry] = {}
    for entry in entries:
        if match := re.search(rf"(?:^|/)({keep})$", entry.path):
            if match[1] in chosen:
                raise TiepointError(f"holds both {chosen[match[1]].path} and {entry.path}")
            chosen[match[1]] = entry
    return chosen


@contextmanager
def _entries(source: Path | IO[bytes]) -> Iterator[list[_Entry]]:
    """The plain files, in the order in which they are stored."""
    if isinstance(source, Path) and source.is_dir():
        files = sorted(file for file in source.absolute().rglob("*") if file.is_file())
        yield [_Entry(file.as_posix(), file.stat().st_size, partial(file.open, "rb")) for file in files]
    elif not isinstance(source, Path) or zipfile.is_zipfile(source):
        with zipfile.ZipFile(source) as zipped:
            infos = sorted(zipped.infolist(), key=lambda info: info.header_offset)
            for info in infos:
                _check_entry(info.filename, stat.S_ISLNK(info.external_attr >> 16))
            yield [_Entry(i.filename, i.file_size, partial(zipped.open, i)) for i in infos if not i.is_dir()]
    else:
        with tarfile.open(source) as tarred:
            members = tarred.getmembers()
            for member in members:
                _check_entry(member.name, not (member.isfile() or member.isdir()))
            # tarfile stops before gzip's checksum, which is all that would show a damaged image.
            while tarred.fileobj.read(CHUNK):
                pass
            yield [_Entry(m.name, m.size, partial(tarred.extractfile, m)) for m in members if m.isfile()]


def _check_entry(entry: str, is_link: bool) -> None:
    path = PureWindowsPath(entry)  # Knows both kinds of slash, and drives.
    if is_link or path.anchor or ".." in path.parts:
        raise TiepointError(f"refused, because its entry {entry!r} is a link or leaves the folder")
