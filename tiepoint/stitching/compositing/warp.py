"""Bilinear sampling of an 8-bit colour image.

`cv2.remap` takes 7.2 ms of CPU for a 1080p view where this takes 2.5, on an AMD EPYC. With two cameras that
would add a fifth to the whole of stitching, which a live rig would feel.
"""

import numpy as np
from numpy import float32, uint32, uint64

from tiepoint.runtime.compiled import compiled

STEPS = uint32(256)  # Places are rounded to this part of a pixel.
BYTE = uint32(8)
EVEN_BYTES = uint32(0x00FF00FF)
HALVES = uint32(0x00800080)


def warp(
    image: np.ndarray, lookup: np.ndarray, above: np.ndarray, shares: np.ndarray, columns: slice
) -> np.ndarray:
    """BGR `image`, at least 2x2, at the places of `lookup` (H, 2, W), which are kept inside it.

    Row n of the result lies `shares[n]` of the way from row `above[n]` of `lookup` to the next.
    """
    # Eight bytes from every byte on, so that one read brings a pixel and its right neighbour.
    words = np.ndarray((image.size - 7,), "<u8", np.ascontiguousarray(image), strides=(1,))
    warped = np.empty((len(above), columns.stop - columns.start, 3), np.uint8)
    _sample(warped, words, image.shape[:2], lookup, above, shares, columns.start)
    return warped


@compiled()
def _sample(
    warped: np.ndarray,
    words: np.ndarray,
    shape: tuple[int, int],
    lookup: np.ndarray,
    above: np.ndarray,
    shares: np.ndarray,
    left: int,
) -> None:
    """Each row is done in passes, since all but the reading can then run on vectors."""
    width = warped.shape[1]
    across = np.empty(width, uint32)
    down = np.empty(width, uint32)
    starts = np.empty(width, uint32)
    upper = np.empty(width, uint64)
    lower = np.empty(width, uint64)
    below = uint64(3 * shape[1] - 2)  # Two bytes early, or the last read would pass the image's end.
    for row, line in enumerate(above):
        _in_steps(across, lookup[line, 0, left:], lookup[line + 1, 0, left:], shares[row], shape[1])
        _in_steps(down, lookup[line, 1, left:], lookup[line + 1, 1, left:], shares[row], shape[0])
        for x in range(width):
            starts[x] = ((down[x] >> BYTE) * uint32(shape[1]) + (across[x] >> BYTE)) * uint32(3)
        for x in range(width):
            upper[x] = words[uint64(starts[x])]
            lower[x] = words[uint64(starts[x]) + below]
        colours = warped[row].ravel()
        for x in range(width):
            share = uint32(np.uint8(across[x]))
            top = _mix(uint32(upper[x]), uint32(upper[x] >> uint64(24)), share)
            bottom = _mix(uint32(lower[x] >> uint64(16)), uint32(lower[x] >> uint64(40)), share)
            colour = _mix(top, bottom, uint32(np.uint8(down[x])))
            colours[3 * x] = colour
            colours[3 * x + 1] = colour >> BYTE
            colours[3 * x + 2] = colour >> uint32(16)


@compiled()
def _in_steps(steps: np.ndarray, first: np.ndarray, second: np.ndarray, share: float32, side: int) -> None:
    """Places between `first` and `second`, short of the image's last pixel. NaN gives 0."""
    last = np.int32((side - 1) * STEPS - 1)
    for x in range(len(steps)):
        place = (first[x] + share * (second[x] - first[x])) * float32(STEPS) + float32(0.5)
        place = place if place > float32(0) else float32(0)
        steps[x] = min(np.int32(place if place < float32(2**30) else float32(2**30)), last)


@compiled(inline="always")
def _mix(first: uint32, second: uint32, share: uint32) -> uint32:
    """Each byte goes `share / STEPS` of the way. Alternate bytes have room to be multiplied together."""
    rest = uint32(STEPS - share)
    even = uint32((first & EVEN_BYTES) * rest + (second & EVEN_BYTES) * share + HALVES)
    odd = uint32((first >> BYTE & EVEN_BYTES) * rest + (second >> BYTE & EVEN_BYTES) * share + HALVES)
    return uint32(even >> BYTE & EVEN_BYTES | odd & ~EVEN_BYTES)
