"""The disparity of the surface that fills the middle of a box."""

from bisect import bisect_left
from typing import NamedTuple

import cv2
import numpy as np

GRID = 40  # Samples across a box.
RIM = 8  # The samples that are left out on each side.
MIDDLE = np.s_[2:-2, 2:-2]  # The box's central half, in the rest.
DENSE_SIDE_PX = 160
LEAST_SUPPORT = 15
SAME_SURFACE = 0.05
BACKGROUND_SHARE = 0.3
BEHIND = 0.85  # A disparity under this share of another is of another surface.
LEAST_FOREGROUND = 0.3  # Less of the middle than this is a post in front of the object.
BETTER_SUPPORT = 1.5
HALF = 1 / 2
THIRD = 1 / 3
NOISE_PX = 0.3
SIGMAS_IN_QUARTILES = 1.35


class Surface(NamedTuple):
    support: int
    disparity: float
    sigma_px: float


UNSEEN = Surface(0, np.nan, np.nan)


def is_near(disparities: np.ndarray, own: np.ndarray | float, share: float = SAME_SURFACE) -> np.ndarray:
    return np.abs(disparities - own) <= np.maximum(share * own, 1)


def box_disparities(greys: tuple[np.ndarray, np.ndarray], box: np.ndarray, most: int) -> np.ndarray:
    """Semi-global disparities on a grid over the box, 0 where unknown. A large box is reduced first.

    Matched by itself, a far object keeps the detail that the whole view's reduced map lacks.
    """
    x0, y0 = np.rint(box[:2]).astype(int)
    size = np.rint(box[2:] - box[:2]).astype(int).clip(8)
    step = int(size.prod() ** 0.5 // DENSE_SIDE_PX + 1)
    count = (most // step // 16 + 1) * 16
    width, height = (size // step).clip(8) + np.array([count, 0])
    centre = x0 - count * step + (width * step - 1) / 2, y0 + (height * step - 1) / 2
    crops = [cv2.getRectSubPix(grey, (width * step, height * step), centre) for grey in greys]
    crops = [cv2.resize(crop, (width, height), interpolation=cv2.INTER_AREA) for crop in crops]
    matcher = cv2.StereoSGBM_create(
        numDisparities=count,
        blockSize=3,
        P1=72,
        P2=288,
        disp12MaxDiff=1,
        uniquenessRatio=10,
        speckleWindowSize=100,
        speckleRange=1,
        mode=cv2.STEREO_SGBM_MODE_SGBM_3WAY,
    )
    found = matcher.compute(*crops)[:, count:]
    grid = cv2.resize(found, (GRID, GRID), interpolation=cv2.INTER_NEAREST_EXACT)
    return cv2.medianBlur(np.where(grid >= 0, grid * step / 16, 0).astype(np.float32), 3)


def goes_on(around: np.ndarray, disparity: float, share: float = BACKGROUND_SHARE) -> bool:
    """Whether a surface also fills this share of what is known around a box."""
    return bool(is_near(around, disparity).sum() > share * max((around > 0).sum(), 4))


def measure_surface(grid: np.ndarray, around: np.ndarray) -> Surface:
    """From a box's grid and the disparities found around the box.

    Reflections, and what shows through windows, seem farther than the body and never nearer. So the body is
    taken to be convex: whatever lies between points at one disparity is at least as near as they are.
    """
    grid = grid[RIM:-RIM, RIM:-RIM]
    values = grid[MIDDLE][grid[MIDDLE] > 0]
    if len(values) < LEAST_SUPPORT:
        return UNSEEN

    def support(disparity: float) -> int:
        return int(is_near(values, disparity, 2 * SAME_SURFACE).sum())

    disparity = _level(grid, HALF)
    nearer = grid * (grid > disparity / BEHIND)
    farther = grid * (grid < BEHIND * disparity)
    if goes_on(around, disparity) and _spanned(nearer > 0) >= LEAST_FOREGROUND:
        grid = nearer
        disparity = _level(nearer, HALF)
    elif farther[MIDDLE].any():
        # A hull around a sign or a neighbour's wing can span more than either fills.
        hidden = _level(farther, HALF)
        if support(hidden) > BETTER_SUPPORT * support(disparity) and not goes_on(around, hidden):
            disparity = hidden
    # Paint mirrors the street, which pulls samples of the body itself away, so its nearer third is used.
    if (body := grid * is_near(grid, disparity))[MIDDLE].any():
        disparity = _level(body, THIRD)
    spread = (_level(grid, 0.25) - _level(grid, 0.75)) / SIGMAS_IN_QUARTILES
    return Surface(support(disparity), disparity, float(np.hypot(NOISE_PX, spread)))


def _level(grid: np.ndarray, share: float) -> float:
    """The largest disparity at which the nearer samples span this share of what all of them span."""
    levels = np.unique(grid[grid > 0])[::-1]
    whole = _spanned(grid > 0)
    return float(levels[bisect_left(levels, share * whole, key=lambda level: _spanned(grid >= level))])


def _spanned(mask: np.ndarray) -> float:
    """The share of the middle that lies in the mask's convex hull."""
    points = cv2.findNonZero(mask.view(np.uint8))
    if points is None:
        return 0.0
    middle = cv2.fillConvexPoly(np.zeros(mask.shape, np.uint8), cv2.convexHull(points), 1)[MIDDLE]
    return np.count_nonzero(middle) / middle.size
