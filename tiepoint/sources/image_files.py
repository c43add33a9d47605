"""Frames that are a file each: a plain folder, and what the benchmarks' layouts come down to."""

import re
from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path

from tiepoint.core.errors import TiepointError
from tiepoint.io.images import read_colours, read_depth
from tiepoint.io.video import NOMINAL_FPS
from tiepoint.sources.base import Source
from tiepoint.sources.capture import STEREO, Capture, Captures
from tiepoint.sources.synchronise import STEREO_REACH, synchronise

# From 2004 on, so that a counter from 1000000000 is not taken for one.
_STAMP = re.compile(r"\D*(1[1-9]\d{8})(\.\d+|\d{3}|\d{6}|\d{9}|)\D*")


@dataclass(frozen=True)
class FramePaths:
    """The files of one instant."""

    time_s: float
    images: tuple[Path, ...]
    depth: Path | None = None


class ImageFiles(Source):
    """Without `times_s` they come at a nominal rate, unless their names are timestamps."""

    def __init__(self, name: Path, images: Sequence[Path], times_s: Sequence[float] | None = None) -> None:
        self.name = str(name)
        self.origins = (str(images[0].absolute().parent),)
        times_s = times_s or times_in_names(images)
        self.is_timed = times_s is not None
        times_s = times_s or [index / NOMINAL_FPS for index in range(len(images))]
        self.frames = [FramePaths(time_s, (image,)) for time_s, image in zip(times_s, images, strict=True)]
        self.length = len(self.frames)

    def read(self, start: int) -> Captures:
        for paths in self.frames[start:]:
            images = [read_colours(path) for path in paths.images]
            depth = read_depth(paths.depth) if paths.depth else None
            yield Capture(paths.time_s, images, depth, [*paths.images, *filter(None, [paths.depth])])

    def with_right(self, right: "ImageFiles") -> "ImageFiles":
        """Makes it a stereo pair: by time where both are named so, else by name or by the names' numbers."""
        lefts = [paths.images[0] for paths in self.frames]
        if times_in_names(lefts) and times_in_names([paths.images[0] for paths in right.frames]):
            streams = [[(paths.time_s, paths.images[0]) for paths in each.frames] for each in (self, right)]
            pairs = synchronise(streams, f"{self.name} and {right.name}", STEREO_REACH)
            self.frames = [FramePaths(time_s, (a, b)) for time_s, (a, b) in pairs if a and b]
        else:
            self.frames = _paired_by_name(self.frames, [paths.images[0] for paths in right.frames])
        self.length = len(self.frames)
        self.view_names = STEREO
        self.origins += right.origins
        self.calibration_files = tuple(dict.fromkeys(self.calibration_files + right.calibration_files))
        return self


def times_in_names(files: Sequence[Path]) -> list[float] | None:
    """Where all names hold rising times since 1970, in seconds or in any thousandth part of them."""
    stamps = [_STAMP.fullmatch(file.stem) for file in files]
    times_s = [float(f"{stamp[1]}.{stamp[2].lstrip('.')}") for stamp in stamps if stamp]
    return times_s if len(times_s) == len(files) and times_s == sorted(times_s) else None


def _paired_by_name(frames: list[FramePaths], rights: list[Path]) -> list[FramePaths]:
    """So that left_7 pairs with right_7."""
    by_name = {image.stem: image for image in rights}
    by_number = {_last_number(image): image for image in rights}
    if len(by_number) < len(rights):
        by_number = {}
    lefts = [paths.images[0] for paths in frames]
    partners = [by_name.get(left.stem) or by_number.get(_last_number(left)) for left in lefts]
    # A right camera that stopped early is a cut recording: its first missing file is named once reached.
    if None in partners and (not partners[0] or any(partners[partners.index(None) :])):
        lone = lefts[partners.index(None)]
        raise TiepointError(f"{lone}: has no partner of the same name or number in {rights[0].parent}")
    return [
        replace(paths, images=(left, right or rights[0].parent / left.name))
        for paths, left, right in zip(frames, lefts, partners, strict=True)
    ]


def _last_number(image: Path) -> str:
    return re.findall(r"^|\d+(?:\.\d+)?", f" {image.stem}")[-1].lstrip("0")
