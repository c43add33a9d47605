"""A sequence's frames and calibration. It holds no ground truth."""

import re
from collections.abc import Collection, Iterable, Iterator
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import islice
from pathlib import Path

import numpy as np

from tiepoint.core.bit_depth import eight_bit, spare_bits
from tiepoint.core.camera import Camera
from tiepoint.core.errors import TiepointError
from tiepoint.core.progress import progress
from tiepoint.core.threads import prefetch
from tiepoint.io.images import read_16bit, read_colours
from tiepoint.io.video import NOMINAL_FPS, read_video
from tiepoint.sources.synchronise import STEREO_REACH, synchronise

Span = tuple[int, int | None]
"""Frame numbers from the first, up to but not including the second."""
WHOLE: Span = (0, None)


@dataclass(frozen=True)
class Shot:
    """The files of one instant."""

    time: float
    image: Path
    depth: Path | None = None
    right: Path | None = None


@dataclass(frozen=True)
class Frame:
    """One instant's pixels. `depth_m` is float32, registered to `image`, and 0 where unknown."""

    index: int
    time: float
    image: np.ndarray
    depth_m: np.ndarray | None = None
    right: np.ndarray | None = None

    @property
    def views(self) -> list[np.ndarray]:
        return [self.image] if self.right is None else [self.image, self.right]

    def depth_or_zeros(self) -> np.ndarray:
        return np.zeros(self.image.shape[:2], np.float32) if self.depth_m is None else self.depth_m


@dataclass(frozen=True)
class Footage:
    """Image files listed in `shots`, or else the video at `path`. `depth_scale` is units per metre.

    Depth is read only where its unit is known. `right` calibrates a second camera, and `right_video`
    is what it filmed. `height_m` is the camera's over the road.
    """

    path: Path
    shots: tuple[Shot, ...] | None = None
    camera: Camera | None = None
    depth_scale: float | None = None
    span: Span = WHOLE
    right: Camera | None = None
    right_video: Path | None = None
    height_m: float | None = None

    @property
    def count(self) -> int | None:
        """The span's frames, where that is known without decoding."""
        return None if self.shots is None else len(self.shots[slice(*self.span)])

    @property
    def is_stereo(self) -> bool:
        return bool(self.right_video or (self.shots and self.shots[0].right))

    def frames(self) -> Iterator[Frame]:
        """Decode the span's frames, a few ahead of use. They keep their numbers in the whole sequence."""
        frame = None
        for frame in prefetch(self._decode()):
            yield frame
        if frame is None:
            raise TiepointError(f"{self.path}: has no frame {self.span[0]}")

    def frame(self, index: int) -> Frame:
        return next(replace(self, span=(index, index + 1)).frames())

    def frames_at(self, numbers: Collection[int]) -> Iterator[Frame]:
        """In rising order. A video is decoded once."""
        if self.shots is None:
            return (frame for frame in self.frames() if frame.index in numbers)
        return (self._load(number, self.shots[number]) for number in sorted(numbers))

    def _decode(self) -> Iterator[Frame]:
        if self.right_video:
            instants = synchronise(
                [read_video(self.path), read_video(self.right_video)],
                self.path,
                STEREO_REACH,
            )
            pairs = ((time, a, b) for time, (a, b) in instants if a is not None and b is not None)
            for index, (time, image, right) in islice(enumerate(pairs), *self.span):
                _check_alike(self.right_video, right, self.path, image)
                yield Frame(index, time, image, right=right)
        elif self.shots is None:
            for index, (time, image) in islice(enumerate(read_video(self.path)), *self.span):
                yield Frame(index, time, image)
        else:
            for index, shot in islice(enumerate(self.shots), *self.span):
                yield self._load(index, shot)

    def _load(self, index: int, shot: Shot) -> Frame:
        image = self._read(shot.image)
        depth_m = None
        if shot.depth and self.depth_scale:
            depth_m = read_16bit(shot.depth, "depth").astype(np.float32)
            depth_m /= np.float32(self.depth_scale)
        right = self._read(shot.right) if shot.right else None
        _check_alike(shot.depth, depth_m, shot.image, image)
        _check_alike(shot.right, right, shot.image, image)
        return Frame(index, shot.time, image, depth_m, right)

    def _read(self, path: Path) -> np.ndarray:
        image = read_colours(path)
        return image if image.dtype == np.uint8 else eight_bit(image, self._spare_bits)

    @cached_property
    def _spare_bits(self) -> int:
        """One figure for the whole sequence, so that a dark frame is not brightened more than the next."""
        shots = self.shots or ()
        return spare_bits(read_colours(shot.image) for shot in shots[:: len(shots) // 8 + 1])


def untimed(images: Iterable[Path], fps: float = NOMINAL_FPS) -> tuple[Shot, ...]:
    """Images without a list of times: at the given frame rate, unless their names are timestamps."""
    images = list(images)
    times = [index / fps for index in range(len(images))]
    if all(re.fullmatch(r"1\d{9}(\.\d+|\d{3}|\d{6}|\d{9})", image.stem) for image in images):
        # Since 1970, in seconds or in any thousandth part of them.
        times = [float(f"{image.stem[:10]}.{image.stem[10:].lstrip('.')}") for image in images]
    return tuple(map(Shot, times, images))


def one_size(footage: Footage) -> Iterator[Frame]:
    """The frames, for a job that carries pixel positions from one to the next."""
    size = None
    for frame in progress(footage.frames(), footage.path.name, footage.count):
        size = size or _size(frame.image)
        if _size(frame.image) != size:
            raise TiepointError(f"{footage.path}: frame {frame.index} is {_size(frame.image)}, not {size}")
        yield frame


def parse_span(text: str | None) -> Span:
    """`A:B`, where either end may be left out."""
    first, colon, last = (part.strip() for part in (text or ":").partition(":"))
    if colon and (first or "0").isdecimal() and (last or "0").isdecimal():
        start, stop = int(first or 0), int(last) if last else None
        if stop is None or start < stop:
            return start, stop
    raise TiepointError(f"frames {text!r}: expected A:B with A below B, as in 0:100")


def _check_alike(path: Path | None, other: np.ndarray | None, own_path: Path, own: np.ndarray) -> None:
    if other is not None and other.shape[:2] != own.shape[:2]:
        raise TiepointError(f"{path}: is {_size(other)}, but {own_path} is {_size(own)}")


def _size(image: np.ndarray) -> str:
    return f"{image.shape[1]}x{image.shape[0]}"
