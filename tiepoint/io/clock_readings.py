"""Times as clocks, cameras and spreadsheets write them: `00:00:01.120`, perhaps after a date."""

import re
from contextlib import suppress
from datetime import UTC, datetime
from pathlib import Path

import numpy as np

from tiepoint.core.errors import TiepointError

DAY_S = 86_400
_MONTHS = ("jan", "feb", "mar", "apr", "may", "jun", "jul", "aug", "sep", "oct", "nov", "dec")
_DATE = (
    r"\d{1,4}[-/.]\d\d?[-/.]\d{1,4}|\d{4}:\d\d:\d\d|\d\d?[- ][a-z]{3,9}[- ]\d{2,4}|[a-z]{3,9} \d\d?, \d{4}"
)
READING = re.compile(
    rf"(?<![\d:])(?:(?P<date>{_DATE})[\sT_,;\"]+)?(?P<clock>\d+(?::\d\d){{1,3}})(?:(?P<mark>[.,])(?P<fraction>\d+))?"
    r"(?![\d:])\s?(?P<half>[ap]m\b)?(?P<zone>(?<=\d)[-+]\d\d:?\d\d)?",
    re.IGNORECASE,
)

Readings = dict[int, re.Match[str]]
"""By line number."""


def to_times(readings: Readings, path: Path) -> np.ndarray:
    """Seconds since 1970 where the dates are clear, in UTC unless they say otherwise. Else since midnight."""
    times_s = np.array([_since_midnight(each, f"{path}: line {line}") for line, each in readings.items()])
    if not _commas_separate(readings, times_s):
        times_s += [float(f"0.{each['fraction'] or 0}") for each in readings.values()]
    if any(each["date"] for each in readings.values()):
        return times_s + _midnights(readings, path)
    for line, each in readings.items():
        if re.search(rf"\d[-/]\d|\b({'|'.join(_MONTHS)})[a-z]*\W+\d", each.string[: each.start()].lower()):
            raise TiepointError(f"{path}: line {line}: its date cannot be read; write it as 2024-03-14")
    steps_s = np.diff(times_s, prepend=times_s[0])
    return times_s + DAY_S * np.cumsum(steps_s < -0.9 * DAY_S)  # The recording went on past midnight.


def _since_midnight(reading: re.Match[str], place: str) -> float:
    """Whole seconds."""
    parts = [int(part) for part in reading["clock"].split(":")]
    if len(parts) == 4:
        raise TiepointError(f"{place}: {reading['clock']} is a timecode, which counts frames; give `fps`")
    if len(parts) == 2:
        if not (reading["fraction"] or reading["date"] or reading["half"]):
            raise TiepointError(
                f"{place}: the time {reading['clock']} may be hours or minutes; write HH:MM:SS"
            )
        parts = [*parts, 0] if reading["date"] or reading["half"] else [0, *parts]
    hours, minutes, seconds = parts
    if seconds > 60 or (minutes > 59 and hours):
        raise TiepointError(f"{place}: {reading['clock']} is not a time")
    if reading["half"]:
        hours = hours % 12 + 12 * (reading["half"].lower() == "pm")
    if zone := reading["zone"]:
        minutes -= int(zone[0] + "1") * (60 * int(zone[1:3]) + int(zone[-2:]))
    return 3600.0 * hours + 60 * minutes + seconds


def _commas_separate(readings: Readings, whole_s: np.ndarray) -> bool:
    """Whether what follows the commas is the frames' numbers, and no decimals."""
    if any(each["mark"] != "," for each in readings.values()):
        return False
    numbers = [int(each["fraction"]) for each in readings.values()]
    return bool(np.all(np.diff(numbers) == 1) and np.all(np.diff(whole_s) != 0))


def _midnights(readings: Readings, path: Path) -> np.ndarray:
    """3/4/2024 may be in March or in April. That matters only if it changes the time between frames."""
    found = []
    fault = None
    for is_day_first in (True, False):
        midnights = {line: _midnight(each["date"] or "", is_day_first) for line, each in readings.items()}
        fault = next((line for line, each in midnights.items() if each is None), fault)
        found += [] if None in midnights.values() else [np.array(list(midnights.values()))]
    if not found:
        assert fault
        raise TiepointError(f"{path}: line {fault}: {readings[fault][0]!r} is not a date")
    if np.array_equal(found[0], found[-1]):
        return found[0]
    if np.ptp(found[0] - found[-1]):
        raise TiepointError(
            f"{path}: its dates may start with the day or the month; write them as 2024-03-14"
        )
    return found[0] - found[0][0]


def _midnight(date: str, is_day_first: bool) -> float | None:
    parts = re.findall(r"\d+|[a-z]+", date.lower())
    with suppress(ValueError, IndexError):
        if len(parts[0]) == 4 and parts[0].isdecimal():
            year, month, day = parts
        elif parts[0].isdecimal() and (is_day_first or "." in date or parts[1].isalpha()):
            day, month, year = parts
        else:
            month, day, year = parts
        number = int(month) if month.isdecimal() else _MONTHS.index(month[:3]) + 1
        return datetime(int(year) + 2000 * (len(year) == 2), number, int(day), tzinfo=UTC).timestamp()
    return None
