"""Free space and progress, for anything large that is written."""

import shutil
from pathlib import Path
from typing import IO, Protocol

from tqdm import tqdm

from tiepoint.core.errors import TiepointError

CHUNK = 1 << 20


class Readable(Protocol):
    def read(self, size: int, /) -> bytes: ...


def require_space(folder: Path, size: int) -> None:
    free = shutil.disk_usage(folder).free
    if size > free:
        raise TiepointError(f"{folder}: needs {size / 1e9:.2f} GB of disk, but {free / 1e9:.2f} GB are free")


def progress(title: str, total: int | None, done: int = 0) -> tqdm:
    """On a terminal, a bar. In a log, a line every half minute."""
    bar = tqdm(desc=title, total=total, initial=done, unit="B", unit_scale=True, mininterval=0.2, delay=1)
    if not bar.fp.isatty():
        bar.mininterval = bar.maxinterval = 30
    return bar


def copy(source: Readable, target: IO[bytes], bar: tqdm) -> None:
    while chunk := source.read(CHUNK):
        target.write(chunk)
        bar.update(len(chunk))
