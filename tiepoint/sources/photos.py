"""One instant's photos, each from a file."""

from collections.abc import Sequence
from pathlib import Path

from tiepoint.io.images import read_colours
from tiepoint.sources.base import Source
from tiepoint.sources.capture import Capture, Captures


class Photos(Source):
    is_still = True
    is_timed = False
    length = 1

    def __init__(self, files: Sequence[Path], view_names: tuple[str, ...], keeps_16_bits: bool) -> None:
        self._files = files
        self.keeps_16_bits = keeps_16_bits
        self.name = ", ".join(view_names) if keeps_16_bits else str(files[0])
        self.view_names = view_names
        self.origins = tuple(str(file.absolute().parent) for file in files)

    def read(self, start: int) -> Captures:
        yield Capture(0.0, [read_colours(file) for file in self._files], files=self._files)
