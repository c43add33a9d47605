"""One instant's photos, each from a file."""

from collections.abc import Sequence
from pathlib import Path

from tiepoint.core.bit_depth import eight_bit, spare_bits
from tiepoint.io.images import read_colours
from tiepoint.sources.reader import Capture, Captures, Reader


class Photos(Reader):
    is_still = True
    is_timed = False
    count = 1

    def __init__(self, files: Sequence[Path], view_names: tuple[str, ...], keeps_16_bits: bool) -> None:
        self._files = files
        self._keeps_16_bits = keeps_16_bits
        self.name = ", ".join(view_names) if keeps_16_bits else str(files[0])
        self.view_names = view_names
        self.origins = tuple(str(file.absolute().parent) for file in files)

    def read(self, start: int) -> Captures:
        photos = [read_colours(file) for file in self._files]
        if not self._keeps_16_bits:
            spare = spare_bits(photos)
            photos = [eight_bit(photo, spare) for photo in photos]
        yield Capture(0.0, photos, files=self._files)
