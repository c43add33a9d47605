"""Find points of a rectified left image on their row in the right one, to a fraction of a pixel."""

import cv2
import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from tiepoint.runtime.compiled import compiled

REACH = 5  # A window reaches this far to each side of its point.
SLOPE_CAP = 31
BEHIND_PX = 2  # The search starts this far past infinity.
AMBIGUOUS = 0.92
SHEARS = (0.0, 0.3)  # Disparity gained per row: on an upright surface, and on the ground.
BESIDE = ((7, 3), (-7, 3), (7, -3), (-7, -3))
BESIDE_RANGE = 16
PAD = 64
REPEAT_TILE = (12, 256)  # Of every fourth row.
REPEAT_SHARE = 0.4
SAME_EXPOSURE = 1.25  # Slopes bear a ratio of brightness up to this.


class RowMatcher:
    """Compares horizontal slopes, which two cameras' exposures barely change."""

    def __init__(self, left: np.ndarray, right: np.ndarray) -> None:
        left, right = equally_exposed(left, right)
        self.greys = left, right
        self.left_slopes = _slopes(left)
        self._padded = [
            cv2.copyMakeBorder(slopes, PAD, PAD, PAD, PAD, cv2.BORDER_CONSTANT)
            for slopes in (self.left_slopes, _slopes(right))
        ]
        self._padded.append(cv2.flip(self._padded[1], 1))

    def disparities(self, xy: np.ndarray, least: float, most: float) -> np.ndarray:
        """`x_left - x_right` at the pixels nearest to points (N, 2), or NaN.

        A match must be the clear best in both directions, and not on an edge in depth.
        """
        pixels = np.ascontiguousarray(np.rint(xy), np.int64)
        own, other, mirrored = self._padded
        return _search(*self.greys, own, other, mirrored, pixels, int(least) - BEHIND_PX, int(most) + 1)


def repeats(slopes: np.ndarray) -> bool:
    """Whether any tile of an image repeats along its rows, as railings do, by its slopes' autocorrelation."""
    rows, columns = (min(side, most) for side, most in zip(slopes[::4].shape, REPEAT_TILE, strict=True))
    tiles = sliding_window_view(slopes[::4], (rows, columns))[::rows, :: max(columns // 2, 1)].astype(
        np.float32
    )
    power = np.square(np.abs(np.fft.rfft(tiles, 2 * columns))).sum(axis=2)
    correlation = np.fft.irfft(power)
    return bool((correlation[..., REACH:columns] > REPEAT_SHARE * correlation[..., :1]).any())


def equally_exposed(left: np.ndarray, right: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Both grey views. One that is much darker takes on the other's histogram."""
    samples = [grey[::4, ::4] for grey in (left, right)]
    levels = [float(sample.mean()) + 1 for sample in samples]
    if max(levels) < SAME_EXPOSURE * min(levels):
        return left, right
    dark = int(np.argmin(levels))
    shares = [np.bincount(sample.ravel(), minlength=256).cumsum() / sample.size for sample in samples]
    table = np.searchsorted(shares[1 - dark], shares[dark]).clip(0, 255).astype(np.uint8)
    return (left, cv2.LUT(right, table)) if dark else (cv2.LUT(left, table), right)


def _slopes(grey: np.ndarray) -> np.ndarray:
    return np.clip(cv2.Sobel(grey, cv2.CV_16S, 1, 0), -SLOPE_CAP, SLOPE_CAP)


@compiled()
def _search(
    left: np.ndarray,
    right: np.ndarray,
    left_slopes: np.ndarray,
    right_slopes: np.ndarray,
    mirrored: np.ndarray,
    pixels: np.ndarray,
    least: int,
    most: int,
) -> np.ndarray:
    """The right view is searched mirrored, so that disparities lie in rising order in memory."""
    height, width = left.shape
    found = np.full(len(pixels), np.nan)
    scratch = np.empty(most - least + PAD, np.int16)
    for number in range(len(pixels)):
        x, y = pixels[number]
        count = min(most, x - REACH) - least + 1
        if not (REACH <= y < height - REACH and REACH < x < width - REACH - 1 and count > 4):
            continue
        for shear in SHEARS:
            costs = _costs(left_slopes, mirrored, x, y, width - 1 - x + least, -1, shear, scratch, count)
            best = _best(costs)
            if best in (0, count - 1) or costs[best] >= AMBIGUOUS * _least_apart(costs, best):
                continue
            whole = least + best
            there = x - least - best
            back = min(most, width - 1 - there) - least + 1
            costs = _costs(right_slopes, left_slopes, there, y, there + least, 1, shear, scratch, back)
            if abs(_best(costs) - best) > 1:
                continue
            if _surface_goes_on(left_slopes, mirrored, x, y, width - 1 - x + whole, shear, scratch):
                found[number] = _refine(left, right, x, y, whole, shear)
                break
    return found


@compiled()
def _costs(
    own: np.ndarray,
    other: np.ndarray,
    x: int,
    y: int,
    start: int,
    way: int,
    shear: float,
    scratch: np.ndarray,
    count: int,
) -> np.ndarray:
    """A window's absolute differences at `count` places along a row of padded images."""
    costs = scratch[: (count + 31) // 32 * 32]  # Whole vectors: a loop's scalar tail would take most time.
    costs[:] = 0
    for down in range(-REACH, REACH + 1):
        values = own[PAD + y + down, PAD + x - REACH :]
        line = other[PAD + y + down, PAD + start + round(shear * down) - REACH :]
        for place in range(len(costs)):
            total = costs[place]
            for across in range(2 * REACH + 1):
                value = values[across if way > 0 else 2 * REACH - across]
                total = np.int16(total + np.int16(abs(np.int16(line[place + across] - value))))
            costs[place] = total
    return costs[:count]


@compiled()
def _least(costs: np.ndarray) -> int:
    least = np.int16(32767)
    for place in range(len(costs)):
        least = min(least, costs[place])
    return int(least)


@compiled()
def _best(costs: np.ndarray) -> int:
    least = _least(costs)
    place = 0
    while place < len(costs) and costs[place] != least:
        place += 1
    return place


@compiled()
def _least_apart(costs: np.ndarray, best: int) -> int:
    return min(_least(costs[: max(best - 2, 0)]), _least(costs[best + 3 :]))


@compiled()
def _surface_goes_on(
    own: np.ndarray, mirrored: np.ndarray, x: int, y: int, start: int, shear: float, scratch: np.ndarray
) -> bool:
    """Whether the windows on all four sides have about the same disparity."""
    for across, down in BESIDE:
        first = start - across + round(shear * down) - BESIDE_RANGE
        costs = _costs(own, mirrored, x + across, y + down, first, -1, shear, scratch, 2 * BESIDE_RANGE)
        if abs(_best(costs) - BESIDE_RANGE) > 2:
            return False
    return True


@compiled(fastmath=True)
def _refine(left: np.ndarray, right: np.ndarray, x: int, y: int, whole: int, shear: float) -> float:
    """Gauss-Newton on the grey levels for the disparity and its shear, with a free offset between views.

    A pixel `down` rows below the point errs by e = right(x - disparity - shear * down) - left(x). Raising
    the disparity lowers e by a, the left view's slope, and raising the shear by b = a * down. `aa`, `ab`,
    `ae`... are the sums of those products, which make the 2x2 normal equations. Taking the means out frees
    the offset, and the constants damp a step where there is little texture.
    """
    disparity = float(whole)
    area = (2 * REACH + 1) * (2 * REACH - 1)
    for _ in range(3):
        a = b = e = aa = ab = bb = ae = be = 0.0
        for down in range(-REACH, REACH + 1):
            there = x - disparity - shear * down
            if not REACH - 1 <= there < right.shape[1] - REACH:
                return np.nan
            own = left[y + down, x - REACH :]
            other = right[y + down, int(there) - REACH + 1 :]
            share = there % 1
            for place in range(2 * REACH - 1):
                slope = (float(own[place + 2]) - float(own[place])) / 2
                error = other[place] * (1 - share) + other[place + 1] * share - own[place + 1]
                a += slope
                b += slope * down
                e += error
                aa += slope * slope
                ab += slope * slope * down
                bb += (slope * down) ** 2
                ae += slope * error
                be += slope * down * error
        aa = aa - a * a / area + 1
        ab = ab - a * b / area
        bb = 1.2 * (bb - b * b / area) + 100
        ae = ae - a * e / area
        be = be - b * e / area
        determinant = aa * bb - ab * ab
        disparity += (bb * ae - ab * be) / determinant
        shear += (aa * be - ab * ae) / determinant
    return disparity if abs(disparity - whole) <= 1.5 else np.nan
