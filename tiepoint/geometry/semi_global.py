"""Semi-global matching (Hirschmüller, 2008) of census costs (Zabih and Woodfill, 1994), along eight paths.

The loops over disparities work on bytes at unsigned offsets of flat arrays, so that they run on vectors.
"""

import cv2
import numpy as np
from numpy import uint8, uint16, uint32, uint64

from tiepoint.runtime.compiled import compiled

CENSUS_REACH = (2, 3)  # Rows and columns to each side.
SLOPE_CAP = 14
SMALL_STEP = 8  # The penalty for a change of one disparity.
LARGE_STEP = 120  # That for a jump, where the image has no edge.
EDGE_LEVELS = 12  # A difference of so many grey levels halves it.
OUTSIDE_COST = 16
LANES = 32
_WALL = 200  # Beside a path's costs, so that its first and last disparity need no branch.


def semi_global(left: np.ndarray, right: np.ndarray, count: int) -> tuple[np.ndarray, np.ndarray]:
    """For two rectified grey views: each left pixel's disparity under `count`, and how clearly it won.

    That margin is the share by which the best other disparity costs more, and 0 where the right view
    does not choose the same match.
    """
    count = -(-count // LANES) * LANES
    features = []
    for grey in left, right:
        rows, columns = CENSUS_REACH
        census = _census(cv2.copyMakeBorder(grey, rows, rows, columns, columns, cv2.BORDER_REPLICATE))
        slopes = cv2.Sobel(grey, cv2.CV_8U, 1, 0, scale=0.5, delta=128)
        features.append((census, slopes))
    mirrored = (np.pad(each[:, ::-1], ((0, 0), (0, count))) for each in features[1])
    costs = _costs(*features[0], *mirrored, count)
    jumps = (SMALL_STEP + 1 + LARGE_STEP / (1 + np.arange(256) / EDGE_LEVELS)).astype(uint8)
    totals = np.zeros(costs.shape, uint16)
    for way in 1, -1:
        _sweep(costs, left, jumps, totals, way)
    return _winners(totals)


@compiled()
def _census(padded: np.ndarray) -> np.ndarray:
    """A bit for each neighbour that is darker. The window's corners are left out, so that 32 bits do."""
    rows, columns = CENSUS_REACH
    census = np.zeros((padded.shape[0] - 2 * rows, padded.shape[1] - 2 * columns), uint32)
    for y in range(len(census)):
        bits = census[y]
        centres = padded[y + rows, columns:]
        for down in range(-rows, rows + 1):
            for across in range(-columns, columns + 1):
                if (down or across) and abs(down) + abs(across) < rows + columns:
                    neighbours = padded[y + rows + down, columns + across :]
                    for x in range(len(bits)):
                        bits[x] = uint32(bits[x] << uint32(1)) | uint32(neighbours[x] < centres[x])
    return census


@compiled(inline="always")
def _bit_count(bits: uint32) -> uint32:
    """LLVM knows this sequence, and makes one instruction of it."""
    bits = uint32(bits - uint32(uint32(bits >> uint32(1)) & uint32(0x55555555)))
    bits = uint32(uint32(bits & uint32(0x33333333)) + uint32(uint32(bits >> uint32(2)) & uint32(0x33333333)))
    bits = uint32(uint32(bits + uint32(bits >> uint32(4))) & uint32(0x0F0F0F0F))
    return uint32(uint32(bits * uint32(0x01010101)) >> uint32(24))


@compiled()
def _costs(
    census: np.ndarray, slopes: np.ndarray, other_census: np.ndarray, other_slopes: np.ndarray, count: int
) -> np.ndarray:
    """(H, W, count). The right view comes mirrored, so that disparities rise in memory."""
    height, width = census.shape
    costs = np.empty((height, width, count), uint8)
    for y in range(height):
        row = costs[y].ravel()
        bits = other_census[y]
        others = other_slopes[y]
        for x in range(width):
            own_bits = census[y, x]
            own = slopes[y, x]
            start = uint64(x * count)
            there = uint64(width - 1 - x)
            for d in range(uint64(count)):
                other = others[there + d]
                apart = min(uint8(max(own, other) - min(own, other)), uint8(SLOPE_CAP))
                row[start + d] = uint8(_bit_count(uint32(own_bits ^ bits[there + d]))) + apart
            for d in range(x + 1, count):
                row[x * count + d] = OUTSIDE_COST
    return costs


@compiled()
def _sweep(costs: np.ndarray, grey: np.ndarray, jumps: np.ndarray, totals: np.ndarray, way: int) -> None:
    """Adds to `totals` the four paths that come from above and from the left, or with `way` -1 the others."""
    height, width, count = costs.shape
    stride = count + LANES
    flat_costs = costs.ravel()
    flat_totals = totals.ravel()
    # For this row and the last, each path's costs at each column, with one more column at each end.
    paths = np.full((2, 4, width + 2, stride), uint8(_WALL))
    paths[..., 1 : count + 1] = 0
    least = np.zeros((2, 4, width + 2), uint8)
    flat = paths.ravel()
    for y in np.arange(height)[::way]:
        now = y & 1
        last_y = min(max(y - way, 0), height - 1)
        for x in np.arange(width)[::way]:
            cell = uint64((y * width + x) * count)
            for path in range(4):
                from_x = x - way if path == 0 else x + path - 2
                from_row = now if path == 0 else 1 - now
                beside = grey[y if path == 0 else last_y, min(max(from_x, 0), width - 1)]
                jump = jumps[abs(np.int32(grey[y, x]) - np.int32(beside))]
                floor = least[from_row, path, from_x + 1]
                source = uint64(((from_row * 4 + path) * (width + 2) + from_x + 1) * stride)
                goal = uint64(((now * 4 + path) * (width + 2) + x + 1) * stride + 1)
                best = uint8(255)
                for d in range(uint64(count)):
                    step = uint8(min(flat[source + d], flat[source + d + uint64(2)]) + uint8(SMALL_STEP))
                    way_in = min(uint8(min(flat[source + d + uint64(1)], step) - floor), jump)
                    value = uint8(flat_costs[cell + d] + way_in)
                    flat[goal + d] = value
                    flat_totals[cell + d] += value
                    best = min(best, value)
                least[now, path, x + 1] = best


@compiled()
def _winners(totals: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """A total and its disparity share one word, so that one minimum finds both."""
    height, width, count = totals.shape
    disparities = np.zeros((height, width), np.float32)
    margins = np.zeros((height, width), np.float32)
    from_right = np.empty(width + count, uint32)
    whole = np.empty(width, np.int64)
    for y in range(height):
        row = totals[y].ravel()
        from_right[:] = 0xFFFFFFFF
        for x in range(width):
            start = uint64(x * count)
            there = uint64(width - 1 - x)
            best = uint32(0xFFFFFFFF)
            for d in range(uint64(count)):
                word = uint32(uint32(row[start + d]) << uint32(16)) | uint32(d)
                best = min(best, uint32(word))
                from_right[there + d] = min(from_right[there + d], uint32(word))
            won = whole[x] = best & 0xFFFF
            lowest = np.float32(best >> 16)
            other = uint16(0xFFFF)
            first = uint16(won - 1)
            for d in range(uint64(count)):
                other = min(
                    other, row[start + d] if uint16(uint16(d) - first) > uint16(2) else uint16(0xFFFF)
                )
            margins[y, x] = 1 - lowest / max(np.float32(other), np.float32(1))
            disparities[y, x] = won
            if 0 < won < count - 1:  # The tip of a V through the three, which suits absolute differences.
                before = np.float32(row[x * count + won - 1])
                after = np.float32(row[x * count + won + 1])
                disparities[y, x] += (before - after) / max(2 * (max(before, after) - lowest), np.float32(1))
        for x in range(width):
            if whole[x] > x or abs(np.int64(from_right[width - 1 - x + whole[x]] & 0xFFFF) - whole[x]) > 1:
                margins[y, x] = 0
    return disparities, margins
