"""Files that grow by a line at a time, and are read while they do."""

import os
from bisect import bisect_left
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import BinaryIO

LONGEST_LINE = 65_536


def open_to_append(path: Path) -> BinaryIO:
    """Without the half of a line that a power cut may have left."""
    file = path.open("ab+")
    file.seek(start := max(0, file.tell() - LONGEST_LINE))
    file.truncate(start + file.read().rfind(b"\n") + 1)
    file.seek(0, os.SEEK_END)
    return file


def whole_lines(file: BinaryIO) -> Iterator[bytes]:
    """From where the file stands. It is left before a line that is still being written."""
    while (line := file.readline()).endswith(b"\n"):
        yield line
    file.seek(-len(line), os.SEEK_CUR)


def seek_line(file: BinaryIO, value: float, value_of: Callable[[bytes], float]) -> None:
    """Go to the first line whose value is not under `value`, by bisection. A title counts as under it."""

    def line_after(offset: int) -> bytes:
        file.seek(max(0, offset - 1))
        if offset:
            file.readline()
        return file.readline()

    def is_reached(offset: int) -> bool:
        line = line_after(offset)
        try:
            return not line.endswith(b"\n") or value_of(line) >= value
        except (ValueError, KeyError, TypeError):
            return False

    found = bisect_left(range(file.seek(0, os.SEEK_END)), True, key=is_reached)
    file.seek(-len(line_after(found)), os.SEEK_CUR)
