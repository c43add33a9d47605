"""Image files. Colour images are (H, W, 3) uint8 in BGR order."""

import io
import re
import struct
from contextlib import suppress
from pathlib import Path

import cv2
import imagesize
import numpy as np

from tiepoint.core.bit_depth import eight_bit, spare_bits
from tiepoint.core.errors import TiepointError

SUFFIXES = {".bmp", ".jpeg", ".jpg", ".pgm", ".png", ".ppm", ".tif", ".tiff", ".webp"}
MOST_PIXELS = 250_000_000
MOST_SIDE_PX = 32_000


def is_image(path: Path) -> bool:
    return path.suffix.lower() in SUFFIXES and not path.name.startswith(".")


def list_images(folder: Path) -> list[Path]:
    """A folder's images in natural order, so that frame2 comes before frame10."""
    if not folder.is_dir():
        raise TiepointError(f"{folder}: no such folder")
    images = sorted(filter(is_image, folder.iterdir()), key=_natural)
    if not images:
        raise TiepointError(f"{folder}: holds no images")
    return images


def read_image(path: Path) -> np.ndarray:
    image = read_colours(path)
    return eight_bit(image, spare_bits([image]))


def read_colours(path: Path) -> np.ndarray:
    """BGR, with the file's own 8 or 16 bits."""
    image = decode_image(path, cv2.IMREAD_COLOR | cv2.IMREAD_ANYDEPTH)
    if image.dtype not in (np.uint8, np.uint16):
        raise TiepointError(f"{path}: has {image.dtype} pixels; save it with 8 or 16 bits")
    return image


def decode_image(path: Path, mode: int) -> np.ndarray:
    content = path.read_bytes()  # cv2.imread cannot open non-Latin paths on Windows.
    with suppress(ValueError, struct.error):  # What has no readable header is left for the decoder to refuse.
        width, height = imagesize.get(io.BytesIO(content))
        check_size(width, height, path)
    image = cv2.imdecode(np.frombuffer(content, np.uint8), mode) if content else None
    if image is None:
        raise TiepointError(f"{path}: not an image, or cut short")
    return image


def check_size(width: float, height: float, name: object) -> None:
    if width * height > MOST_PIXELS or max(width, height) > MOST_SIDE_PX:
        raise TiepointError(
            f"{name}: is {width:.0f}x{height:.0f}, past the limit of {MOST_PIXELS // 10**6} megapixels"
            f" and {MOST_SIDE_PX:,} pixels a side"
        )


def read_16bit(path: Path, meaning: str) -> np.ndarray:
    """A depth or disparity map, (H, W) uint16."""
    image = decode_image(path, cv2.IMREAD_UNCHANGED)
    if image.dtype != np.uint16 or image.ndim != 2:
        found = "in colour, as a picture of it would be" if image.ndim == 3 else f"{8 * image.itemsize}-bit"
        raise TiepointError(f"{path}: is {found}; {meaning} must be one 16-bit channel")
    return image


def write_image(path: Path, image: np.ndarray) -> None:
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_bytes(cv2.imencode(path.suffix, image)[1].tobytes())


def _natural(path: Path) -> tuple[list[str | float], str]:
    # A stem that is a number is a timestamp: 1.25 comes before 1.5.
    if re.fullmatch(r"\d+(\.\d+)?", path.stem):
        return ["", float(path.stem)], path.name
    parts = re.split(r"(\d+)", path.stem.lower())
    return [int(part) if place % 2 else part for place, part in enumerate(parts)], path.name
