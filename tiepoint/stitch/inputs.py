"""Photos, or the frames that several cameras took at about the same time."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import chain, pairwise
from pathlib import Path

import numpy as np

from tiepoint.datasets.footage import WHOLE, Footage, Frame, Span, one_size, untimed
from tiepoint.errors import TiepointError
from tiepoint.media.images import is_image, list_images


@dataclass(frozen=True)
class Instant:
    index: int
    time: float
    images: list[np.ndarray]


@dataclass(frozen=True)
class Inputs:
    """All photos, or all videos and frame folders. `span` counts the first one's frames."""

    paths: Sequence[Path]
    span: Span = WHOLE

    def __post_init__(self) -> None:
        if len(self.paths) < 2:
            raise TiepointError("stitching needs at least two inputs")
        for path in self.paths:
            if not path.exists():
                raise TiepointError(f"{path}: no such file or folder")
            if is_image(path) != self.are_photos:
                raise TiepointError(f"{path}: photos and videos cannot be stitched together")

    @property
    def are_photos(self) -> bool:
        return is_image(self.paths[0])

    def instants(self) -> Iterator[Instant]:
        """Each of the first input's frames with the others' nearest, until one of them ends.

        Every input's clock starts at its own first frame.
        """
        lead, *others = (_intervals(one_size(self._footage(path))) for path in self.paths)
        held = [next(other) for other in others]
        start, stop = self.span
        shown = 0
        for time, _, frame in lead:
            for place, other in enumerate(others):
                while held[place][1] < time and (following := next(other, None)):
                    held[place] = following
            if frame.index == stop or any(until < time for _, until, _ in held):
                break
            if frame.index >= start:
                shown += 1
                yield Instant(frame.index, frame.time, [frame.image, *(each.image for *_, each in held)])
        if not shown:
            raise TiepointError(f"{self.paths[0]}: the inputs have no frame {start} in common")

    def _footage(self, path: Path) -> Footage:
        if self.are_photos or path.is_dir():
            return Footage(path, untimed([path] if self.are_photos else list_images(path)))
        return Footage(path)


def _intervals(frames: Iterator[Frame]) -> Iterator[tuple[float, float, Frame]]:
    """Each frame after its time since the first, and the time until which it is the nearest frame."""
    first = next(frames)
    step = 0.0
    for frame, following in pairwise(chain([first], frames, [None])):
        assert frame is not None
        step = following.time - frame.time if following else step
        yield frame.time - first.time, frame.time - first.time + step / 2, frame
