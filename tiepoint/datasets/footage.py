"""A sequence's frames and calibration. It holds no ground truth."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass, replace
from itertools import islice
from pathlib import Path

import numpy as np

from tiepoint.errors import TiepointError
from tiepoint.geometry.camera import Camera
from tiepoint.media.images import read_16bit, read_image
from tiepoint.media.video import NOMINAL_FPS, read_video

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

    Depth is read only where its unit is known.
    """

    path: Path
    shots: tuple[Shot, ...] | None = None
    camera: Camera | None = None
    depth_scale: float | None = None
    span: Span = WHOLE

    def frames(self) -> Iterator[Frame]:
        """Decode the span's frames one at a time. They keep their numbers in the whole sequence."""
        frame = None
        for frame in self._decode():
            yield frame
        if frame is None:
            raise TiepointError(f"{self.path}: has no frame {self.span[0]}")

    def frame(self, index: int) -> Frame:
        return next(replace(self, span=(index, index + 1)).frames())

    def _decode(self) -> Iterator[Frame]:
        if self.shots is None:
            for index, (time, image) in islice(enumerate(read_video(self.path)), *self.span):
                yield Frame(index, time, image)
        else:
            for index, shot in islice(enumerate(self.shots), *self.span):
                yield self._load(index, shot)

    def _load(self, index: int, shot: Shot) -> Frame:
        image = read_image(shot.image)
        depth_m = None
        if shot.depth and self.depth_scale:
            depth_m = read_16bit(shot.depth, "depth") / np.float32(self.depth_scale)
        right = read_image(shot.right) if shot.right else None
        for path, other in ((shot.depth, depth_m), (shot.right, right)):
            if other is not None and other.shape[:2] != image.shape[:2]:
                raise TiepointError(f"{path}: is {_size(other)}, but {shot.image} is {_size(image)}")
        return Frame(index, shot.time, image, depth_m, right)


def untimed(images: Iterable[Path]) -> tuple[Shot, ...]:
    """Images without timestamps, at the nominal frame rate."""
    return tuple(Shot(index / NOMINAL_FPS, image) for index, image in enumerate(images))


def one_size(footage: Footage) -> Iterator[Frame]:
    """The frames, for a job that carries pixel positions from one to the next."""
    size = None
    for frame in footage.frames():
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


def _size(image: np.ndarray) -> str:
    return f"{image.shape[1]}x{image.shape[0]}"
