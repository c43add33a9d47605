"""Image files. Colour images are (H, W, 3) uint8 in BGR order."""

import io
import re
import struct
from collections.abc import Collection
from contextlib import suppress
from pathlib import Path
from tokenize import TokenError

import cv2
import imagesize
import numpy as np

from tiepoint.core.bit_depth import GreyLevels
from tiepoint.core.errors import TiepointError, full_install_for
from tiepoint.io.folders import own_names

SUFFIXES = {
    ".avif",
    ".bmp",
    ".heic",
    ".heif",
    ".jpeg",
    ".jpg",
    ".pgm",
    ".png",
    ".ppm",
    ".tif",
    ".tiff",
    ".webp",
}
DEPTH_SUFFIXES = SUFFIXES | {".npy", ".pfm"}
MOST_PIXELS = 250_000_000
MOST_SIDE_PX = 32_000
_HEIF_BRANDS = (b"heic", b"heix", b"heim", b"heis", b"hevc", b"hevx", b"mif1", b"msf1")


def is_image(path: Path, suffixes: Collection[str] = SUFFIXES) -> bool:
    return path.suffix.lower() in suffixes and not path.name.startswith(".")


def list_images(folder: Path, suffixes: Collection[str] = SUFFIXES) -> list[Path]:
    """A folder's images in natural order, so that frame2 comes before frame10.

    Pictures that a command wrote among them are left out.
    """
    if not folder.is_dir():
        raise TiepointError(f"{folder}: no such folder")
    images = sorted((path for path in folder.iterdir() if is_image(path, suffixes)), key=natural_order)
    if not images:
        raise TiepointError(f"{folder}: holds no images")
    written = own_names(folder)
    return [image for image in images if image.name not in written] or images


def read_image(path: Path) -> np.ndarray:
    return GreyLevels()([read_colours(path)])[0]


def read_colours(path: Path) -> np.ndarray:
    """BGR, with the file's own 8 or 16 bits."""
    return decode_colours(_content(path), path)


def decode_image(path: Path, mode: int) -> np.ndarray:
    return decode_bytes(_content(path), mode, path)


def decode_colours(content: bytes, name: object) -> np.ndarray:
    image = decode_bytes(content, cv2.IMREAD_COLOR | cv2.IMREAD_ANYDEPTH, name)
    if image.dtype not in (np.uint8, np.uint16):
        raise TiepointError(f"{name}: has {image.dtype} pixels; save it with 8 or 16 bits")
    return image


def decode_bytes(content: bytes, mode: int, name: object) -> np.ndarray:
    """An image file's content, with one of OpenCV's `IMREAD` modes."""
    if content[4:8] == b"ftyp" and content[8:12] in _HEIF_BRANDS and b"avif" not in content[:32]:
        return _decode_heif(content, name)
    with suppress(ValueError, struct.error):  # What has no readable header is left for the decoder to refuse.
        width, height = imagesize.get(io.BytesIO(content))
        check_size(width, height, name)
    is_cut_png = content.startswith(b"\x89PNG") and b"IEND" not in content  # libpng would print a line too.
    image = cv2.imdecode(np.frombuffer(content, np.uint8), mode) if content and not is_cut_png else None
    if image is None:
        raise TiepointError(f"{name}: not an image, or cut short")
    return image


def check_size(width: float, height: float, name: object) -> None:
    if width * height > MOST_PIXELS or max(width, height) > MOST_SIDE_PX:
        raise TiepointError(
            f"{name}: is {width:.0f}x{height:.0f}, past the limit of {MOST_PIXELS // 10**6} megapixels"
            f" and {MOST_SIDE_PX:,} pixels a side"
        )


def read_16bit(path: Path, meaning: str) -> np.ndarray:
    """A map such as true disparity, (H, W) uint16."""
    image = decode_image(path, cv2.IMREAD_UNCHANGED)
    if image.dtype != np.uint16 or image.ndim != 2:
        found = "in colour, as a picture of it would be" if image.ndim == 3 else f"{8 * image.itemsize}-bit"
        raise TiepointError(f"{path}: is {found}; {meaning} must be one 16-bit channel")
    return image


def read_depth(path: Path) -> np.ndarray:
    """(H, W) integers or floats, in the file's own unit."""
    if path.suffix.lower() != ".npy":
        return as_depth(decode_image(path, cv2.IMREAD_UNCHANGED), path)
    try:
        return as_depth(np.lib.format.read_array(io.BytesIO(_content(path))), path)
    except (ValueError, EOFError, SyntaxError, TokenError):
        raise TiepointError(f"{path}: not a NumPy array of numbers, or cut short") from None


def as_depth(values: np.ndarray, name: object) -> np.ndarray:
    values = values.squeeze() if values.ndim > 2 else values
    if values.ndim != 2 or values.dtype.kind not in "uif" or values.itemsize == 1:
        found = "in colour, as a picture of it would be" if values.ndim == 3 else f"{8 * values.itemsize}-bit"
        raise TiepointError(f"{name}: is {found}; depth must be one channel, 16-bit or float")
    return values


def write_image(path: Path, image: np.ndarray) -> None:
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_bytes(cv2.imencode(path.suffix, image)[1].tobytes())


def natural_order(path: Path) -> tuple[list[str | float], str]:
    # A stem that is a number is a timestamp: 1.25 comes before 1.5.
    if re.fullmatch(r"\d+(\.\d+)?", path.stem):
        return ["", float(path.stem)], path.name
    parts = re.split(r"(\d+)", path.stem.lower())
    return [int(part) if place % 2 else part for place, part in enumerate(parts)], path.name


def _content(path: Path) -> bytes:
    """cv2.imread cannot open every name that the system allows."""
    try:
        return path.read_bytes()
    except OSError as error:
        raise TiepointError(f"{path}: {error.strerror}") from None


@full_install_for("HEIC")
def _decode_heif(content: bytes, name: object) -> np.ndarray:
    """All tiles, upright, as 8-bit BGR."""
    import pillow_heif

    try:
        photo = pillow_heif.open_heif(io.BytesIO(content))
        check_size(photo.size[0], photo.size[1], name)
        return cv2.cvtColor(np.asarray(photo.to_pillow().convert("RGB")), cv2.COLOR_RGB2BGR)
    except (ValueError, EOFError, SyntaxError, RuntimeError, OSError):
        raise TiepointError(f"{name}: not a HEIC image, or cut short") from None
