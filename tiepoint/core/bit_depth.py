"""Bring 16-bit images to the 8 bits that the methods work on."""

from collections.abc import Iterable

import numpy as np


def spare_bits(images: Iterable[np.ndarray]) -> int:
    """The high bits that 16-bit images leave unused: cameras store 10, 12 or 14 bits in such files."""
    brightest = max((int(image.max()) for image in images if image.dtype == np.uint16), default=2**16 - 1)
    return (16 - max(brightest.bit_length(), 8)) // 2 * 2


def eight_bit(image: np.ndarray, spare: int = 0) -> np.ndarray:
    return image if image.dtype == np.uint8 else np.minimum(image >> (8 - spare), 255).astype(np.uint8)
