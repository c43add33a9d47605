"""Image files. Colour images are (H, W, 3) uint8 in BGR order."""

import re
from pathlib import Path

import cv2
import numpy as np

from tiepoint.errors import TiepointError

SUFFIXES = {".bmp", ".jpeg", ".jpg", ".pgm", ".png", ".ppm", ".tif", ".tiff", ".webp"}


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


def read_image(path: Path, mode: int = cv2.IMREAD_COLOR) -> np.ndarray:
    content = np.fromfile(path, np.uint8)  # cv2.imread cannot open non-Latin paths on Windows.
    image = cv2.imdecode(content, mode) if content.size else None
    if image is None:
        raise TiepointError(f"{path}: not an image, or cut short")
    return image


def read_16bit(path: Path, meaning: str) -> np.ndarray:
    """A depth or disparity map, (H, W) uint16."""
    image = read_image(path, cv2.IMREAD_UNCHANGED)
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
