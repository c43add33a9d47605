"""A perceptual hash (pHash) of a run's frames: it tells other footage from a resized or re-encoded copy."""

from collections.abc import Iterable, Mapping

import cv2
import numpy as np

from tiepoint.core.frame import Frame

SIDE_PX = 64
FREQUENCIES = 16
LEAST_CONTRAST = 2.0  # In grey levels. A flatter picture's hash is noise.
MOST_DIFFERENT = 0.06  # Of the bits. A coarse copy differs in a hundredth, and an unrelated picture in half.

Fingerprint = Mapping[str, list[str]]
"""By frame number, each view's hash."""


def fingerprint_of(frames: Iterable[Frame]) -> Fingerprint:
    hashes = {str(frame.index): list(map(_hash, frame.images)) for frame in frames}
    return {number: own for number, own in hashes.items() if all(own)}


def contradicts(frame: Frame, fingerprint: Fingerprint) -> bool:
    for known, image in zip(fingerprint.get(str(frame.index), []), frame.images, strict=False):
        own = _hash(image)
        if not own or (int(known, 16) ^ int(own, 16)).bit_count() > MOST_DIFFERENT * FREQUENCIES**2:
            return True
    return False


def _hash(image: np.ndarray | None) -> str:
    """The signs of its lowest spatial frequencies. Empty for a picture that is missing or blank."""
    if image is None:
        return ""
    small = cv2.resize(image, (SIDE_PX, SIDE_PX), interpolation=cv2.INTER_AREA).astype(np.float32)
    grey = cv2.cvtColor(small, cv2.COLOR_BGR2GRAY)
    signs = cv2.dct(grey)[:FREQUENCIES, :FREQUENCIES] > 0
    return np.packbits(signs).tobytes().hex() if grey.std() > LEAST_CONTRAST else ""
