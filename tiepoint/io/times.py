"""A file with each frame's time."""

import re
from collections.abc import Iterable
from datetime import UTC, datetime
from itertools import takewhile
from pathlib import Path

import numpy as np

from tiepoint.core.errors import TiepointError
from tiepoint.io.text import is_number, read_rows, read_text, split_fields, to_number, to_seconds

_DATE = re.compile(r"\d{4}-\d\d-\d\d[ T]\d\d:\d\d:\d\d([.,]\d+)?(Z|[-+]\d\d:?\d\d)?")
_UNITS = {1e9: "ns|nsec|nano", 1e6: "us|µs|usec|micro", 1e3: "ms|msec|milli"}


def read_times(path: Path) -> np.ndarray:
    """Rising seconds, from numbers or ISO dates. A frame's number or name may stand beside its time."""
    lines = read_text(path).splitlines()
    dates = [(number, found[0]) for number, line in enumerate(lines, 1) if (found := _DATE.search(line))]
    if dates and len(dates) > sum(bool(line.strip(" \t,;")) for line in lines) / 2:
        rows = [number for number, _ in dates]
        times = np.array([_from_date(date, path, number) for number, date in dates])
    else:
        table = read_rows(path)
        rows = [line for line, _ in table]
        titles = [line.lower() for line in lines[: rows[0] - 1] if line.strip()]
        times = _column_of_times(table, titles, path)
        unit = stated_unit(titles)
        times = times / unit if unit else to_seconds(times)
    rises = np.diff(times, prepend=-np.inf) > 0
    if not rises.all():
        raise TiepointError(f"{path}: line {rows[rises.argmin()]}: its time is not after the one before")
    return times


def stated_unit(lines: Iterable[str]) -> float | None:
    """The times' units per second, if the titles above the first number name them."""
    title = " ".join(takewhile(lambda line: not re.match(r"[\s\"']*[-+.]?\d", line), lines)).lower()
    pattern = r"(\b|_)({})(seconds?)?\b(?![-^⁻/])"  # Not an acceleration's ms^-2.
    return next((unit for unit, words in _UNITS.items() if re.search(pattern.format(words), title)), None)


def _column_of_times(table: list[tuple[int, list[str]]], titles: list[str], path: Path) -> np.ndarray:
    """The one that the header names. Without a header the first, unless that only counts the rows."""

    def column(place: int) -> np.ndarray:
        return np.array([to_number("".join(fields[place : place + 1]), path, line) for line, fields in table])

    names = split_fields(re.sub(r"^#|\s*[\[(].*?[\])]", "", titles[-1])) if titles else []
    named = [place for place, name in enumerate(names) if re.match(r'"?(t$|time|stamp|sec)', name)]
    if named and len(names) == max(len(fields) for _, fields in table):
        return column(named[0])
    first = column(0)
    has_second = any(len(fields) > 1 and is_number(fields[1]) for _, fields in table)
    return column(1) if has_second and first[0] % 1 == 0 and np.all(np.diff(first) == 1) else first


def _from_date(text: str, path: Path, line: int) -> float:
    """UTC, unless it says otherwise."""
    try:
        date = datetime.fromisoformat(text)
    except ValueError:
        raise TiepointError(f"{path}: line {line}: {text!r} is not a date") from None
    return date.replace(tzinfo=date.tzinfo or UTC).timestamp()
