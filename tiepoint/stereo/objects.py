"""Pair each object in the left view with itself in the right, and measure its disparity."""

from dataclasses import dataclass

import cv2
import numpy as np
from scipy.optimize import linear_sum_assignment

from tiepoint.features.disparity import RowMatcher
from tiepoint.geometry.pixels import inside

SAMPLES = 5
FRONT = 0.8
LEAST_SUPPORT = 15
SAME_SURFACE = 0.05
BACKGROUND_SHARE = 0.3
BEHIND = 0.75
GRID = 24
DENSE_SIDE_PX = 160
NOISE_PX = 0.3


@dataclass(frozen=True)
class Ranged:
    """`partner` is the number of the object's box in the right view, or -1."""

    partner: int
    support: int = 0
    disparity: float = np.nan
    sigma_px: float = np.nan


def range_objects(
    rows: RowMatcher, boxes: tuple[np.ndarray, np.ndarray], same_class: np.ndarray, most_px: int
) -> list[Ranged]:
    """`boxes` are the left and the right ones, and `same_class` (L, R) compares their labels."""
    middles = [_grid(box, np.linspace(0.25, 0.75, SAMPLES)) for box in boxes[0]]
    shifts = [rows.disparities(xy, 0, most_px, strict=False) for xy in middles]
    ranged = []
    for box, sampled, partner in zip(
        boxes[0], shifts, _pair(boxes, same_class, middles, shifts), strict=True
    ):
        least, most = 0, most_px
        if partner >= 0:
            # The two boxes bound the search, which settles a grille's or a window's ambiguity.
            edges, slack = (box - boxes[1][partner])[::2], 0.15 * (box[2] - box[0]) + 3
            least, most = max(edges.min() - slack, 0), max(edges.max(), 0) + slack
        elif np.isfinite(sampled).sum() >= SAMPLES:
            most = 1.3 * np.nanquantile(sampled, 0.9) + 3
        own = _dense(rows.greys, box, int(least), int(max(most, least)))
        around = _grid(box, np.linspace(-0.25, 1.25, SAMPLES + 2))
        around = around[~inside(around, box[None])[:, 0] & (around[:, 1] < box[3])]
        ranged.append(_measure(int(partner), own, rows.disparities(around, 0, most_px, strict=False)))
    return ranged


def is_near(disparities: np.ndarray, own: np.ndarray | float, share: float = SAME_SURFACE) -> np.ndarray:
    return np.abs(disparities - own) <= np.maximum(share * own, 1)


def _grid(box: np.ndarray, shares: np.ndarray) -> np.ndarray:
    x, y = map(np.unique, np.rint(box[:2, None] + shares * (box[2:] - box[:2])[:, None]))
    return np.column_stack([np.tile(x, len(y)), np.repeat(y, len(x))])


def _pair(
    boxes: tuple[np.ndarray, np.ndarray],
    same_class: np.ndarray,
    middles: list[np.ndarray],
    shifts: list[np.ndarray],
) -> np.ndarray:
    """One to one, by class, rows, width, and the share of the object's texture that is found in the box."""
    left, right = boxes[0][:, None], boxes[1]
    shared = np.minimum(left[..., 3], right[:, 3]) - np.maximum(left[..., 1], right[:, 1])
    rows = shared / (np.maximum(left[..., 3], right[:, 3]) - np.minimum(left[..., 1], right[:, 1]) + 1e-6)
    widths = left[..., 2] - left[..., 0] + 1, right[:, 2] - right[:, 0] + 1
    size, looks = np.minimum(*widths) / np.maximum(*widths), np.zeros(rows.shape)
    for number, (xy, own) in enumerate(zip(middles, shifts, strict=True)):
        found = np.column_stack([xy[:, 0] - own, xy[:, 1]])[np.isfinite(own)]
        looks[number] = (inside(found, right).sum(axis=0) + 1) / (len(found) + 2)
    is_before_infinity = (left - right)[..., ::2].mean(axis=-1) > -0.1 * widths[0]
    is_possible = (rows > 0.6) & (size > 0.4) & (looks > 0.3) & is_before_infinity
    merits = (rows + size + 2 * looks + same_class) * is_possible
    partners = np.full(len(left), -1)
    for own, other in zip(*linear_sum_assignment(merits, maximize=True), strict=True):
        partners[own] = other if is_possible[own, other] else -1
    return partners


def _dense(greys: tuple[np.ndarray, np.ndarray], box: np.ndarray, least: int, most: int) -> np.ndarray:
    """Semi-global disparities on a grid over the box, 0 where unknown. A large box is reduced first."""
    (x0, y0), size = np.rint(box[:2]).astype(int), np.rint(box[2:] - box[:2]).astype(int).clip(8)
    step = int(size.prod() ** 0.5 // DENSE_SIDE_PX + 1)
    count = ((most - least) // step // 16 + 1) * 16
    width, height = (size // step).clip(8) + np.array([count, 0])
    crops = [
        cv2.getRectSubPix(
            grey,
            (width * step, height * step),
            (x0 - shift + (width * step - 1) / 2, y0 + (height * step - 1) / 2),
        )
        for grey, shift in zip(greys, (count * step, count * step + least), strict=True)
    ]
    crops = [cv2.resize(crop, (width, height), interpolation=cv2.INTER_AREA) for crop in crops]
    matcher = cv2.StereoSGBM_create(0, count, 5, 200, 800, 1, 31, 5, 50, 1)
    found = matcher.compute(*crops)[:, count:]
    grid = cv2.resize(found, (GRID, GRID), interpolation=cv2.INTER_NEAREST_EXACT)
    return cv2.medianBlur(np.where(grid >= 0, grid * step / 16 + least, 0).astype(np.float32), 3)


def _measure(partner: int, grid: np.ndarray, around: np.ndarray) -> Ranged:
    """The front of the surface that fills the middle of the box.

    Reflections, and what shows through windows, seem farther than the object and never nearer, so such
    dents are closed. A far surface that goes on around the box is background, and is left out.
    """
    middle = np.s_[GRID // 4 : -GRID // 4, GRID // 4 : -GRID // 4]
    closed = cv2.morphologyEx(grid, cv2.MORPH_CLOSE, np.ones((1, GRID // 4 + 1), np.uint8))[middle]
    values = closed[closed > 0]
    if len(values) < LEAST_SUPPORT:
        return Ranged(partner)
    goes_on = is_near(around, values[:, None]).sum(axis=1) > BACKGROUND_SHARE * max((around > 0).sum(), 4)
    values = values[~goes_on | (values > BEHIND * np.quantile(values, 0.85))]
    disparity = float(np.quantile(values[is_near(values, np.quantile(values, 0.5, method="higher"))], FRONT))
    own = values[is_near(values, disparity, 2 * SAME_SURFACE)]
    return Ranged(partner, len(own), disparity, float(np.hypot(NOISE_PX, own.std())))
