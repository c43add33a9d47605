"""Rows of a text file, as people and spreadsheets save them."""

import csv
import io
import math
import re
from collections.abc import Callable, Collection, Sequence
from contextlib import suppress
from pathlib import Path

import numpy as np

from tiepoint.core.errors import TiepointError

_NUMBER = re.compile(r"[-+]?(\d+[.,]?\d*|[.,]\d+)(e[-+]?\d+)?|nan", re.IGNORECASE)

_BROKEN_CELL = re.compile(r"#(N/A|NAME\?|[A-Z/0]+!)")  # A spreadsheet's #N/A or #DIV/0! is no comment.


def read_text(path: Path) -> str:
    try:
        return path.read_text("utf-8-sig")
    except UnicodeDecodeError:
        raise TiepointError(f"{path}: not UTF-8 text; save it as UTF-8") from None


def split_fields(line: str) -> list[str]:
    """Fields between semicolons, tabs, commas or spaces: the first of these that the line has."""
    line = line.strip()
    separator = next((mark for mark in ";\t," if mark in line), " ")
    try:
        fields = next(csv.reader([line], delimiter=separator, skipinitialspace=True), [])
    except csv.Error:  # A field past the module's limit, which no number reaches.
        return [line[:40]]
    while fields and not fields[-1].strip():
        fields.pop()
    return [field.strip() for field in fields]


def read_rows(path: Path, is_first: Callable[[list[str]], bool] | None = None) -> list[tuple[int, list[str]]]:
    """Line numbers and fields, without blank rows, comments, and titles above the first number.

    `is_first` tells the first row from a title, in a table whose rows may start otherwise.
    """
    rows: list[tuple[int, list[str]]] = []
    for number, line in enumerate(read_text(path).splitlines(), 1):
        fields = split_fields(line)
        is_comment = fields and fields[0].startswith("#") and not _BROKEN_CELL.match(fields[0])
        if fields and not is_comment and (rows or _is_data(fields) or (is_first and is_first(fields))):
            rows.append((number, fields))
    if not rows:
        raise TiepointError(f"{path}: holds no rows that start with a number")
    return rows


def is_number(field: str) -> bool:
    return bool(_NUMBER.fullmatch(field))


def to_number(field: str, path: Path, line: int) -> float:
    if not is_number(field) or math.isinf(float(field.replace(",", "."))):
        raise TiepointError(f"{path}: line {line}: {field!r} is not a number")
    return float(field.replace(",", "."))


def read_numbers(path: Path, widths: Collection[int], may_be_cut: bool = False) -> np.ndarray:
    """A table of numbers, (N, width), whose rows all have the same one of `widths`.

    Where it `may_be_cut`, as a killed recorder leaves it, a last row that is too short is left out.
    """
    text = read_text(path)
    if re.search(r"^ *[-\d]", text, re.MULTILINE) and not _BROKEN_CELL.search(text):
        with suppress(ValueError):  # A clean file is read at once.
            clean = np.loadtxt(io.StringIO(text), delimiter="," if "," in text[-40:] else None, ndmin=2)
            if clean.shape[1] in widths and not np.isinf(clean).any():
                return clean
    table = []
    rows = read_rows(path)
    if may_be_cut and len(rows) > 1 and len(rows[-1][1]) < min(widths):
        rows.pop()
    for line, fields in rows:
        if len(fields) not in widths:
            expected = " or ".join(map(str, widths))
            raise TiepointError(f"{path}: line {line} has {len(fields)} values, not {expected}")
        widths = [len(fields)]
        table.append([to_number(field, path, line) for field in fields])
    return np.array(table)


def read_header(path: Path) -> list[str]:
    """The names on the last line of words above the first row of numbers."""
    names: list[str] = []
    for line in read_text(path).lower().splitlines():
        if re.match(r"[\s\"']*[-+.]?\d", line):
            break
        fields = re.split(
            r"[,;\t]" if re.search(r"[,;\t]", line) else r"\s+(?![\[(])", line.strip('#% \t",;')
        )
        names = [field.strip(" \"'") for field in fields] if len(fields) > 3 else names
    return names


def find_columns(names: list[str], patterns: Sequence[str]) -> list[int] | None:
    """The place of the first name that fits each pattern, whatever its unit, if all are there."""
    bare = [re.sub(r"\s*[\[(].*", "", name) for name in names]
    found = [
        next((n for n, name in enumerate(bare) if re.fullmatch(column, name)), -1) for column in patterns
    ]
    return found if min(found) >= 0 else None


def to_seconds(stamps: np.ndarray) -> np.ndarray:
    """Stamps too large to be seconds since 1970 are milliseconds, microseconds or nanoseconds."""
    per_second = next((unit for unit in (1e9, 1e6, 1e3) if stamps.min() > 1e8 * unit), 1.0)
    return stamps / per_second


def _is_data(fields: list[str]) -> bool:
    """A row with a typing mistake is still data: skipping it as a title would shift every frame."""
    words = " ".join(fields).split()
    numbers = [is_number(word) for word in words]
    return numbers[0] or (len(words) >= 4 and all(numbers[1:]))
