"""Every pixel's disparity in a rectified pair: matched at a reduced size, and refined at the full one."""

import cv2
import numpy as np

from tiepoint.geometry.disparity import equally_exposed
from tiepoint.geometry.semi_global import semi_global
from tiepoint.runtime.compiled import compiled

MATCHED_PIXELS = 120_000  # About so many. More are slower, and noisier on paint and tarmac.
LEAST_MARGIN = 0.2  # Lower gives more pixels, and more wrong ones.
BLANK_PX = 11
BLANK_LEVELS = 2  # A window whose grey levels span no more, as of a burnt-out sky, matches anywhere.
SPECKLE_PIXELS = 60
SAME_SURFACE_PX = 1.0  # At the reduced size, as is the next.
MOST_HOLE_PX = 24
WINDOW_PX = 13
DAMPING = 1.0  # A window with a squared slope under this moves only part of the way.
FIXED_POINT = 16


def dense_disparity(left: np.ndarray, right: np.ndarray, most_px: int) -> np.ndarray:
    """(H, W) float32 `x_left - x_right` of grey views, up to `most_px`. It is 0 where it cannot be told."""
    left, right = equally_exposed(left, right)
    step = max(1, round((left.size / MATCHED_PIXELS) ** 0.5))
    rough = _matched(_reduced(left, 2 * step), _reduced(right, 2 * step), most_px // (2 * step) + 1)
    most = min(most_px / step, 2.3 * rough.max() + 4)
    reduced = _matched(_reduced(left, step), _reduced(right, step), int(most) + 1)
    _fill_holes(reduced)
    _fill_holes(reduced.T)
    reduced[_is_blank(_reduced(left, step))] = 0
    return _refined(left, right, _enlarged(reduced, step, left.shape), step)


def _reduced(grey: np.ndarray, step: int) -> np.ndarray:
    padded = cv2.copyMakeBorder(
        grey, 0, -grey.shape[0] % step, 0, -grey.shape[1] % step, cv2.BORDER_REPLICATE
    )
    return cv2.resize(padded, None, fx=1 / step, fy=1 / step, interpolation=cv2.INTER_AREA)


def _matched(left: np.ndarray, right: np.ndarray, count: int) -> np.ndarray:
    disparity, margins = semi_global(left, right, count)
    fixed = np.where(margins > LEAST_MARGIN, cv2.medianBlur(disparity, 5) * FIXED_POINT, 0).astype(np.int16)
    cv2.filterSpeckles(fixed, 0, SPECKLE_PIXELS, SAME_SURFACE_PX * FIXED_POINT)
    return fixed.astype(np.float32) / FIXED_POINT


@compiled()
def _fill_holes(disparity: np.ndarray) -> None:
    """Along each row, where both ends of a short hole lie on one surface."""
    for row in disparity:
        last = -1
        for x in range(len(row)):
            if row[x] > 0:
                if last >= 0 and 1 < x - last <= MOST_HOLE_PX and abs(row[x] - row[last]) <= SAME_SURFACE_PX:
                    for between in range(last + 1, x):
                        row[between] = row[last] + (row[x] - row[last]) * (between - last) / (x - last)
                last = x


def _is_blank(grey: np.ndarray) -> np.ndarray:
    window = np.ones((BLANK_PX, BLANK_PX), np.uint8)
    return cv2.morphologyEx(grey, cv2.MORPH_GRADIENT, window) <= BLANK_LEVELS


def _enlarged(reduced: np.ndarray, step: int, shape: tuple[int, ...]) -> np.ndarray:
    """Bilinear within a surface. Across an edge that would put points in the air, so the nearest is taken."""
    smooth, nearest = (
        cv2.resize(reduced * step, None, fx=step, fy=step, interpolation=way)[: shape[0], : shape[1]]
        for way in (cv2.INTER_LINEAR, cv2.INTER_NEAREST)
    )
    return np.where(cv2.absdiff(smooth, nearest) < step * SAME_SURFACE_PX / 4, smooth, nearest)


def _refined(left: np.ndarray, right: np.ndarray, disparity: np.ndarray, step: int) -> np.ndarray:
    """One Lucas-Kanade step on the right view warped onto the left, so that slanted surfaces fit too."""
    rows, columns = np.indices(left.shape, np.float32)
    warped = cv2.remap(
        right,
        columns - disparity,
        rows,
        cv2.INTER_LINEAR,
        borderMode=cv2.BORDER_REPLICATE,
    )
    is_known = disparity > 0
    window = (WINDOW_PX, WINDOW_PX)
    error = cv2.subtract(warped, left, dtype=cv2.CV_32F)
    error -= cv2.blur(error, window)
    slope = (
        cv2.Sobel(cv2.add(left, warped, dtype=cv2.CV_32F), cv2.CV_32F, 1, 0, ksize=1, scale=1 / 4) * is_known
    )
    slope -= cv2.blur(slope, window)
    change = cv2.blur(slope * error, window) / (cv2.blur(slope * slope, window) + DAMPING)
    return np.where(is_known, (disparity + change.clip(-step / 2, step / 2)).clip(1 / 256), np.float32(0))
