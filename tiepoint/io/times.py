"""A file with each frame's time."""

import re
from pathlib import Path

import numpy as np

from tiepoint.core.errors import TiepointError
from tiepoint.io.clock_readings import READING, to_times
from tiepoint.io.text import is_number, read_rows, read_text, split_fields, to_number, to_seconds

SPREADSHEET_DAYS = (30_000, 70_000)  # A spreadsheet's dates from 1982 to 2091, when shown as numbers.
LEAST_STEP_DAYS = 1e-4
CALENDAR = 1e8  # No frame's number is so large.
_UNITS = {1e9: "ns|nsec|nano", 1e6: "us|µs|μs|usec|micro", 1e3: "ms|msec|milli"}
_FILE_NAME = re.compile(r".+\.[a-z][a-z\d]{1,3}", re.IGNORECASE)

_Table = list[tuple[int, list[str]]]


def read_times(path: Path, must_rise: bool = True) -> np.ndarray:
    """Seconds, from numbers or clock readings. A frame's number or name may stand beside its time."""
    lines = dict(enumerate(read_text(path).splitlines(), 1))
    filled = {number: line for number, line in lines.items() if re.match(r'[\s,;"]*[^\s,;"#]', line)}
    readings = {number: found for number, line in filled.items() if (found := READING.search(line))}
    if len(readings) > len(filled) / 2:
        # A title may hold the time at which the file was made.
        while len(readings) > 2 and _is_title(lines[min(readings)], lines[max(readings)]):
            del readings[min(readings)]
        if unread := [number for number in filled if number > min(readings) and number not in readings]:
            raise TiepointError(f"{path}: line {unread[0]}: has no time like those of the other lines")
        rows = list(readings)
        times = to_times(readings, path)
    else:
        table = read_rows(path, _starts_with_a_name)
        rows = [line for line, _ in table]
        titles = [line for number, line in lines.items() if number < rows[0] and line.strip(" \t,;")]
        times = _from_numbers(table, titles, path)
    rises = np.diff(times, prepend=-np.inf) > 0
    if must_rise and not rises.all():
        raise TiepointError(f"{path}: line {rows[rises.argmin()]}: its time is not after the one before")
    return times


def stated_unit(title: str) -> float | None:
    """The units per second that a column's title names."""
    spaced = re.sub(r"(?<=[a-z])(?=[A-Z])|_", " ", title).lower()
    pattern = r"\b({})(seconds?|s)?\b(?![-^⁻/])"  # Not an acceleration's ms^-2.
    return next((unit for unit, words in _UNITS.items() if re.search(pattern.format(words), spaced)), None)


def _is_title(line: str, row: str) -> bool:
    """It starts with words that no row has."""
    starts = [re.match(r'[\s"]*([^\W\d]{2,}\b)?', each) for each in (line, row)]
    return bool(starts[0] and starts[0][1]) and not (starts[1] and starts[1][1])


def _starts_with_a_name(fields: list[str]) -> bool:
    return bool(_FILE_NAME.fullmatch(fields[0])) and any(map(is_number, fields[1:]))


def _from_numbers(table: _Table, titles: list[str], path: Path) -> np.ndarray:
    """Of the column that the header names. Its own title outranks the others' in stating the unit."""
    names = split_fields(re.sub(r"\s+(?=[\[(])", "", titles[-1].lstrip("# "))) if titles else []
    if len(names) != max(len(fields) for _, fields in table):
        names = []
    patterns = r"(?i)(t|ts)\b|time|stamp|sec", r"(?i)t_|pts|(?!.*expos).*(time|stamp)"
    named = (place for pattern in patterns for place, name in enumerate(names) if re.match(pattern, name))
    place = next(named, None)
    if place is None:
        is_numbered = bool(titles) and bool(
            re.match(r'(?i)[#\s"]*(frame|index|number|no|n|id)"?\s*([,;\t]|$)', titles[-1])
        )
        place = _unnamed_place(table, is_numbered, path)
    stamps = _column(table, place, path)
    if unit := stated_unit(" ".join([*titles[:-1], names[place]] if names else titles)):
        return stamps / unit
    may_be_days = len(stamps) > 1 and SPREADSHEET_DAYS[0] < stamps[0] < SPREADSHEET_DAYS[1]
    if may_be_days and 0 < np.median(np.diff(stamps)) < LEAST_STEP_DAYS:
        raise TiepointError(f"{path}: its times look like a spreadsheet's days; save them as dates")
    return to_seconds(stamps)


def _unnamed_place(table: _Table, is_numbered: bool, path: Path) -> int:
    """The first column that is no file's name, unless that holds the frames' numbers."""
    fields = table[0][1]
    places = [place for place, field in enumerate(fields) if field and not _FILE_NAME.fullmatch(field)]
    first = _column(table, places[0], path)
    is_alone = max(len(fields) for _, fields in table) == 1
    if (is_alone and not is_numbered) or (first % 1).any() or first[0] > CALENDAR:
        return places[0]
    counts_rows = is_numbered or np.all(np.diff(first) == 1)
    if len(places) == 1:
        if counts_rows and len(first) > 1:
            raise TiepointError(f"{path}: line {table[0][0]}: has a frame's number, but no time")
        return places[0]
    steps = np.diff(_column(table, places[1], path))
    return places[1] if counts_rows or (np.median(steps) > 0 and not np.all(steps == 1)) else places[0]


def _column(table: _Table, place: int, path: Path) -> np.ndarray:
    return np.array([to_number("".join(fields[place : place + 1]), path, line) for line, fields in table])
