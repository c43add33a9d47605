"""Bring 16-bit images to the 8 bits that the methods work on."""

from collections.abc import Iterable, Sequence

import cv2
import numpy as np

LEAST_LEVELS = 32  # A picture that would get fewer grey levels than this is stretched.
TAIL_LEVELS = 16  # Kept at each end of a stretched picture, for what is far hotter or colder than the rest.
FENCE_SPREADS = 2.0  # Tukey's fences: values further than this beyond the bulk are in the tails.
HEADROOM = 0.1  # Of a stretched range, so that it lasts while the scene drifts.


def spare_bits(images: Iterable[np.ndarray]) -> int:
    """The high bits that 16-bit images leave unused: cameras store 10, 12 or 14 bits in such files."""
    return _spare(max((int(image.max()) for image in images if image.dtype == np.uint16), default=2**16 - 1))


def eight_bit(image: np.ndarray, spare: int = 0) -> np.ndarray:
    return image if image.dtype == np.uint8 else np.minimum(image >> (8 - spare), 255).astype(np.uint8)


class GreyLevels:
    """Turns one camera's 16-bit frames into 8 bits, in order, and as steadily as it can.

    Values that start near zero lose only their low bits, and the range grows whenever a frame outgrows it.
    Values on a high pedestal, as a radiometric thermal camera's are, are stretched as its automatic gain
    control (AGC) would. That stretch is held until the scene leaves it.

    Example:
        >>> counts = np.tile(np.arange(7900, 8400, dtype=np.uint16), (8, 1))
        >>> [int(np.ptp(image)) > 150 for image in GreyLevels()([counts])]
        [True]
    """

    def __init__(self) -> None:
        self._brightest = 0
        self._bulk = (np.inf, -np.inf)
        self._window = (0.0, 0.0)
        self._table = np.empty(0, np.uint8)

    def observe(self, images: Sequence[np.ndarray]) -> np.ndarray:
        """Take 16-bit images into account, and give a sample of their values. Later frames may come first."""
        # The median drops dead and hot pixels.
        cleaned = [cv2.medianBlur(np.ascontiguousarray(image), 3) for image in images]
        self._brightest = max(self._brightest, *(int(image.max()) for image in cleaned))
        values = np.concatenate([image[::3, ::3].ravel() for image in cleaned])
        low, high = np.percentile(values, [0.5, 90])
        if high > low:  # A blank frame, as from a closed shutter, says nothing of the scene.
            self._bulk = min(self._bulk[0], low), max(self._bulk[1], high)
        return values

    def __call__(self, images: Sequence[np.ndarray]) -> list[np.ndarray]:
        """One instant's views. They get the same levels, and those that have 8 bits are kept."""
        deep = [image for image in images if image.dtype == np.uint16]
        if not deep:
            return list(images)
        values = self.observe(deep)
        spare = _spare(self._brightest)
        low, high = self._bulk
        if not 0 < high - low < min(LEAST_LEVELS * 2 ** (8 - spare), low / 2):
            return [eight_bit(image, spare) for image in images]
        self._follow(values)
        return [self._table[image] if image.dtype == np.uint16 else image for image in images]

    def _follow(self, values: np.ndarray) -> None:
        """Choose the stretch anew if this frame's bulk has left it, or fills little of it."""
        least, dark, low, high, bright, most = np.percentile(values, [0, 0.5, 10, 90, 99.5, 100])
        fence = max(FENCE_SPREADS * (high - low), 255)
        start = max(dark, low - fence)
        end = min(bright, high + fence)
        # A count is never spread over several grey levels, which would only enlarge the noise.
        half = max((end - start) * (0.5 + HEADROOM), 127.5 - TAIL_LEVELS)
        old_start, old_end = self._window
        if old_start <= low and high <= old_end and old_end - old_start < 8 * half:
            return
        start, end = self._window = (start + end) / 2 - half, (start + end) / 2 + half
        counts = [min(least, start - half), start, end, max(most, end + half)]
        levels = np.interp(np.arange(2**16), counts, [0, TAIL_LEVELS, 255 - TAIL_LEVELS, 255])
        self._table = levels.round().astype(np.uint8)


def _spare(brightest: int) -> int:
    return (16 - max(brightest.bit_length(), 8)) // 2 * 2
