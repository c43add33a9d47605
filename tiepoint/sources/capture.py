"""One instant as an input stores it, before it becomes a `Frame`."""

from collections.abc import Callable, Generator, Iterator, Sequence
from contextlib import closing, suppress
from itertools import islice
from pathlib import Path
from typing import NamedTuple

import numpy as np

from tiepoint.core.errors import TiepointError
from tiepoint.core.pixels import size_of

STEREO = ("left", "right")


class Capture(NamedTuple):
    """Images may have 16 bits, `depth` is in its own unit, and `files` are the images', then depth's.

    `faults` and `taken_at` are a live frame's.
    """

    time_s: float
    images: Sequence[np.ndarray | None]
    depth: np.ndarray | None = None
    files: Sequence[Path] = ()
    faults: Sequence[str | None] | None = None
    taken_at: float | None = None


Captures = Generator[Capture, None, None]
Read = Callable[[int], Captures]
"""Gives the captures from a number on."""


def spread_over(read: Read, length: int, count: int) -> Iterator[Capture]:
    """About `count` captures from all over an input that can be read anywhere. Damage is left for the run."""
    for index in range(0, length, length // count + 1):
        with suppress(TiepointError):
            yield next(read(index))


def first_few(read: Read, start: int, count: int) -> Iterator[Capture]:
    """As many of them as can be read."""
    with suppress(TiepointError), closing(read(start)) as captures:
        yield from islice(captures, count)


def check_sizes(arrays: Sequence[np.ndarray | None], files: Sequence[Path], name: str) -> None:
    """A pair's views, and depth, must be of one size."""
    sizes = ["{}x{}".format(*size_of(array)) for array in arrays if array is not None]
    if len(set(sizes)) > 1:
        names = ["the first view", *[f"{name}: its second view or depth"] * 2]
        if len(files) == len(sizes):
            names = [str(file) for file in files]
        other = next(number for number, size in enumerate(sizes) if size != sizes[0])
        raise TiepointError(f"{names[other]}: is {sizes[other]}, but {names[0]} is {sizes[0]}")
