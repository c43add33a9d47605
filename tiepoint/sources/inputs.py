"""Photos, or the frames that several cameras took at about the same time."""

import re
from collections.abc import Generator, Iterator, Sequence
from dataclasses import dataclass
from itertools import islice
from pathlib import Path

import numpy as np

from tiepoint.core.bit_depth import eight_bit
from tiepoint.core.errors import TiepointError
from tiepoint.core.homography import Size, size_of
from tiepoint.io.images import is_image
from tiepoint.sources.addresses import is_address, without_secrets
from tiepoint.sources.factory import open_source
from tiepoint.sources.footage import WHOLE, Span


@dataclass(frozen=True)
class Instant:
    """`images` are by the inputs' numbers. A camera that has no frame at this time is missing."""

    index: int
    time: float
    images: dict[int, np.ndarray]


class Inputs:
    """All photos, all videos and frame folders, or all cameras' addresses. `span` counts instants.

    16-bit photos are read shifted up by `spare_bits`, to fill their range.
    """

    def __init__(self, sources: Sequence[str | Path], span: Span = WHOLE) -> None:
        if len(sources) < 2:
            raise TiepointError("stitching needs at least two inputs")
        self.span, self.are_live = span, is_address(sources[0])
        self.spare_bits = 0
        self._sources = [str(source) for source in sources]
        self.paths = [] if self.are_live else [Path(source) for source in sources]
        self.are_photos = not self.are_live and is_image(self.paths[0])
        self.names = [
            f"camera {number} ({without_secrets(source)})" if is_address(source) else Path(source).name
            for number, source in enumerate(self._sources, 1)
        ]
        for source, name in zip(self._sources, self.names, strict=True):
            if is_address(source) != self.are_live:
                raise TiepointError(f"{name}: files and live cameras cannot be stitched together")
            if self.are_live and not re.match(r"(rtsps?|https?)://", source, re.IGNORECASE):
                raise TiepointError(
                    f"{name}: an address must start with rtsp://, rtsps://, http:// or https://"
                )
        for path in self.paths:
            if not path.exists():
                raise TiepointError(f"{path}: no such file or folder")
            if is_image(path) != self.are_photos:
                raise TiepointError(f"{path}: photos and videos cannot be stitched together")

    def instants(self, needs_all: bool = False) -> Generator[Instant, None, None]:
        """Until every input has ended. `needs_all` is whether live cameras must all answer at the start."""
        sizes: dict[int, Size] = {}
        for index, (time, images) in islice(enumerate(self._read(needs_all)), *self.span):
            present = {number: image for number, image in enumerate(images) if image is not None}
            for number, image in present.items():
                if sizes.setdefault(number, size_of(image)) != size_of(image) and not self.are_live:
                    raise TiepointError(f"{self.names[number]}: its frames change size at {time:.1f} s")
            yield Instant(index, time, present)
        if not sizes:
            raise TiepointError(f"{self.names[0]}: has no frame {self.span[0]}")

    def complete_instants(self) -> Iterator[Instant]:
        """Those that every input has a frame for, 8-bit."""
        instant = None
        for instant in (
            each for each in self.instants(needs_all=True) if len(each.images) == len(self.names)
        ):
            yield Instant(
                instant.index, instant.time, {n: eight_bit(image) for n, image in instant.images.items()}
            )
        if instant is None:
            raise TiepointError(f"{self.names[0]}: the inputs have no frame in common")

    def _read(self, needs_all: bool) -> Iterator[tuple[float, Sequence[np.ndarray | None]]]:
        return ((frame.time_s, frame.images) for frame in open_source(self._sources))
