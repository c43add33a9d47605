"""TIFF files whose pages are frames, as microscopes and high-speed cameras save them."""

import warnings
from collections.abc import Iterator, Sequence
from contextlib import suppress
from itertools import count, islice
from pathlib import Path

import numpy as np

from tiepoint.core.errors import TiepointError
from tiepoint.io.images import check_size
from tiepoint.io.video import NOMINAL_FPS
from tiepoint.sources.base import Source
from tiepoint.sources.capture import Capture, Captures

warnings.filterwarnings("ignore", category=UserWarning, module="PIL.TiffImagePlugin")  # We name a cut file.


class TiffStack(Source):
    """The pages of one file, or of several in a row."""

    is_timed = False

    def __init__(self, name: Path, files: Sequence[Path]) -> None:
        self._files = files
        self.name = str(name)
        self.origins = (str(name.absolute()),)

    def read(self, start: int) -> Captures:
        pages = (page for file in self._files for page in _read_pages(file))
        for index, page in islice(enumerate(pages), start, None):
            yield Capture(index / NOMINAL_FPS, [page])


def is_stack(path: Path) -> bool:
    """A smaller second page is a photo's thumbnail."""
    if path.suffix.lower() not in (".tif", ".tiff"):
        return False
    from PIL import Image

    with suppress(Exception), Image.open(path) as file:
        size = file.size
        file.seek(1)
        return file.size == size
    return False


def _read_pages(path: Path) -> Iterator[np.ndarray]:
    """Grey or BGR. Pillow, unlike OpenCV, reads one page at a time from a file that stays open."""
    from PIL import Image

    number = 0
    try:
        with Image.open(path) as file:
            for number in count():
                try:
                    file.seek(number)
                except EOFError:
                    return
                check_size(file.width, file.height, path)
                if file.mode in ("F", "I"):
                    raise TiepointError(f"{path}: has 32-bit pixels; save it with 8 or 16 bits")
                is_deep = file.mode.startswith("I;16")
                yield np.asarray(file, np.uint16) if is_deep else np.asarray(file.convert("RGB"))[..., ::-1]
    except (OSError, ValueError, TypeError, SyntaxError):
        raise TiepointError(f"{path}: is damaged or cut short at page {number + 1}") from None
