"""Measure the disparity of each object in the left view."""

import numpy as np

from tiepoint.core.pixels import inside
from tiepoint.geometry.disparity import RowMatcher
from tiepoint.stereo.surface import UNSEEN, Surface, dense_disparities, measure_surface

SAMPLES = 5
MOSTLY = 0.5
RIDDEN = ("bicycle", "motorcycle", "horse")  # A rider is in their box, and truly at their distance.
STANDS_BEHIND = 0.05  # Of its height.
SAME_DISPARITY = 0.1


def range_objects(rows: RowMatcher, boxes: np.ndarray, labels: np.ndarray, most_px: int) -> list[Surface]:
    surfaces = [_range(rows, box, most_px) for box in boxes]
    hidden = _show_their_occluders(boxes, labels, np.array([each.disparity for each in surfaces]))
    return [UNSEEN if is_hidden else own for own, is_hidden in zip(surfaces, hidden, strict=True)]


def _range(rows: RowMatcher, box: np.ndarray, most_px: int) -> Surface:
    """A few points in the box's middle bound the dense search."""
    sampled = rows.disparities(_grid(box, np.linspace(0.25, 0.75, SAMPLES)), 0, most_px, strict=False)
    sampled = sampled[np.isfinite(sampled)]
    most = 1.3 * np.quantile(sampled, 0.9) + 3 if len(sampled) >= SAMPLES else most_px
    around = _grid(box, np.linspace(-0.25, 1.25, SAMPLES + 2))
    around = around[~inside(around, box[None])[:, 0] & (around[:, 1] < box[3])]
    own = dense_disparities(rows.greys, box, int(max(most, 0)))
    return measure_surface(own, rows.disparities(around, 0, most_px, strict=False))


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
