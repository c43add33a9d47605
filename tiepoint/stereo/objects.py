"""Pair each object in the left view with itself in the right, and measure its disparity."""

from dataclasses import dataclass

import numpy as np
from scipy.optimize import linear_sum_assignment

from tiepoint.core.pixels import inside
from tiepoint.features.disparity import RowMatcher
from tiepoint.stereo.surface import dense_disparities, measure_surface

SAMPLES = 5
MOSTLY = 0.5
RIDDEN = ("bicycle", "motorcycle", "horse")  # A rider is in their box, and truly at their distance.
STANDS_BEHIND = 0.05  # Of its height.
SAME_DISPARITY = 0.1


@dataclass(frozen=True)
class Ranged:
    """`partner` is the number of the object's box in the right view, or -1."""

    partner: int
    support: int
    disparity: float
    sigma_px: float


def range_objects(
    rows: RowMatcher,
    boxes: tuple[np.ndarray, np.ndarray],
    labels: tuple[np.ndarray, np.ndarray],
    most_px: int,
) -> list[Ranged]:
    """`boxes` and `labels` are the left ones and the right ones."""
    same_class = labels[0][:, None] == labels[1]
    middles = [_grid(box, np.linspace(0.25, 0.75, SAMPLES)) for box in boxes[0]]
    shifts = [rows.disparities(xy, 0, most_px, strict=False) for xy in middles]
    ranged = []
    for box, sampled, partner in zip(
        boxes[0], shifts, _pair(boxes, same_class, middles, shifts), strict=True
    ):
        least = 0
        most = most_px
        if partner >= 0:
            # The two boxes bound the search, which settles a grille's or a window's ambiguity.
            edges = (box - boxes[1][partner])[::2]
            slack = 0.15 * (box[2] - box[0]) + 3
            least = max(edges.min() - slack, 0)
            most = max(edges.max(), 0) + slack
        elif np.isfinite(sampled).sum() >= SAMPLES:
            most = 1.3 * np.nanquantile(sampled, 0.9) + 3
        own = dense_disparities(rows.greys, box, int(least), int(max(most, least)))
        around = _grid(box, np.linspace(-0.25, 1.25, SAMPLES + 2))
        around = around[~inside(around, box[None])[:, 0] & (around[:, 1] < box[3])]
        surface = measure_surface(own, rows.disparities(around, 0, most_px, strict=False))
        ranged.append(Ranged(int(partner), *surface))
    hidden = _show_their_occluders(boxes[0], labels[0], np.array([each.disparity for each in ranged]))
    return [Ranged(r.partner, 0, np.nan, np.nan) if h else r for r, h in zip(ranged, hidden, strict=True)]


def _show_their_occluders(boxes: np.ndarray, labels: np.ndarray, disparities: np.ndarray) -> np.ndarray:
    """Which boxes lie mostly in one that stands before them, lower in the image, and got its disparity."""
    own = boxes[:, None]
    shared = (np.minimum(own[..., 2:], boxes[:, 2:]) - np.maximum(own[..., :2], boxes[:, :2])).clip(0)
    sides = own[..., 2:] - own[..., :2]
    is_covered = shared.prod(axis=2) > MOSTLY * sides.prod(axis=2)
    is_behind = boxes[:, 3] > own[..., 3] + STANDS_BEHIND * sides[..., 1]
    is_alike = np.abs(disparities[:, None] - disparities) < SAME_DISPARITY * disparities
    return (is_covered & is_behind & is_alike & ~np.isin(labels, RIDDEN)).any(axis=1)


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
    left = boxes[0][:, None]
    right = boxes[1]
    shared = np.minimum(left[..., 3], right[:, 3]) - np.maximum(left[..., 1], right[:, 1])
    rows = shared / (np.maximum(left[..., 3], right[:, 3]) - np.minimum(left[..., 1], right[:, 1]) + 1e-6)
    widths = left[..., 2] - left[..., 0] + 1, right[:, 2] - right[:, 0] + 1
    size = np.minimum(*widths) / np.maximum(*widths)
    looks = np.zeros(rows.shape)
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
