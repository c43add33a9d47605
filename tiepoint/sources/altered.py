"""Steps between an input's captures and its frames: `fps`, `times`, `side_by_side`, and 16 bits to 8."""

from collections.abc import Iterable
from contextlib import closing
from copy import copy
from functools import cache
from pathlib import Path

import numpy as np

from tiepoint.core.bit_depth import GreyLevels
from tiepoint.core.errors import TiepointError
from tiepoint.sources.capture import Capture, Captures, Read, first_few, spread_over

SPREAD_FRAMES = 8
FIRST_FRAMES = 32


def at_rate(read: Read, fps: float) -> Read:
    def retimed(start: int) -> Captures:
        for index, capture in enumerate(read(start), start):
            yield capture._replace(time_s=index / fps)

    return retimed


def at_times(read: Read, times_s: np.ndarray, file: Path, name: str) -> Read:
    def retimed(start: int) -> Captures:
        for index, capture in enumerate(read(start), start):
            if index >= len(times_s):
                raise TiepointError(f"{file}: has {len(times_s)} times, but {name} has more frames")
            yield capture._replace(time_s=float(times_s[index]))

    return retimed


def in_halves(read: Read, name: str) -> Read:
    """Each image's left half is the left view."""

    def split(start: int) -> Captures:
        with closing(read(start)) as captures:
            for capture in captures:
                image = np.asarray(capture.images[0])
                if image.shape[1] % 2:
                    raise TiepointError(
                        f"{name}: is {image.shape[1]} pixels wide, which two views cannot share"
                    )
                yield capture._replace(images=np.hsplit(image, 2))

    return split


def in_eight_bits(read: Read, length: int | None) -> Read:
    """The levels start from a look ahead, so that a dark frame is not brightened more than the next."""

    @cache
    def first_levels() -> GreyLevels:
        levels = GreyLevels()
        for capture in (
            spread_over(read, length, SPREAD_FRAMES) if length else first_few(read, 0, FIRST_FRAMES)
        ):
            if deep := _deep(capture.images):
                levels.observe(deep)
        return levels

    def reduced(start: int) -> Captures:
        levels = None
        with closing(read(start)) as captures:
            for capture in captures:
                if _deep(capture.images):
                    levels = levels or copy(first_levels())
                    capture = _through(levels, capture)
                yield capture

    return reduced


def _deep(images: Iterable[np.ndarray | None]) -> list[np.ndarray]:
    return [image for image in images if image is not None and image.dtype == np.uint16]


def _through(levels: GreyLevels, capture: Capture) -> Capture:
    shown = iter(levels([image for image in capture.images if image is not None]))
    return capture._replace(images=[None if image is None else next(shown) for image in capture.images])
