"""The OTB layout. Its files are 1-based; boxes in memory are zero-based x, y, w, h."""

from pathlib import Path

import numpy as np

from tiepoint.io.images import list_images
from tiepoint.io.text import read_numbers
from tiepoint.sources.footage import Footage, untimed

_FIRST_PIXEL = np.array([1, 1, 0, 0])


def read_footage(folder: Path) -> Footage:
    return Footage(folder, untimed(list_images(folder / "img")))


def read_boxes(path: Path) -> np.ndarray:
    return read_numbers(path, [4]) - _FIRST_PIXEL


def write_boxes(path: Path, boxes: np.ndarray) -> None:
    np.savetxt(path, boxes + _FIRST_PIXEL, "%.2f", ",")
