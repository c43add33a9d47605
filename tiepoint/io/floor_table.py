"""`floor.csv`: where each target was, in order of time."""

import csv
from collections.abc import Iterable, Iterator
from itertools import takewhile
from pathlib import Path

from tiepoint.io.events import as_text, csv_rows
from tiepoint.io.logs import open_to_append, seek_line, whole_lines

FLOOR = "floor.csv"
FloorRow = tuple[float, int, str, float, float]
"""The time, the target, its label, and its x and y in metres."""


class FloorTable:
    """Adds to what the folder holds."""

    def __init__(self, folder: Path) -> None:
        self._file = open_to_append(folder / FLOOR)
        if not self._file.tell():
            self._file.write(b"time_s,target,label,x_m,y_m\n")

    def add(self, rows: Iterable[FloorRow]) -> None:
        self._file.write(
            csv_rows(
                (f"{t:.3f}", target, as_text(label), f"{x:.3f}", f"{y:.3f}")
                for t, target, label, x, y in rows
            )
        )
        self._file.flush()

    def close(self) -> None:
        self._file.close()


def floor_between(folder: Path, start_s: float, end_s: float) -> Iterator[FloorRow]:
    with (folder / FLOOR).open("rb") as file:
        seek_line(file, start_s, lambda line: float(line.partition(b",")[0]))
        fields = csv.reader(line.decode() for line in whole_lines(file))
        rows = ((float(t), int(target), label, float(x), float(y)) for t, target, label, x, y in fields)
        yield from takewhile(lambda row: row[0] <= end_s, rows)
