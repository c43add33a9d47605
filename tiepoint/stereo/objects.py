"""Measure the disparity of each object in the left view."""

import numpy as np

from tiepoint.core.pixels import inside, sample
from tiepoint.stereo.screens import layer_behind
from tiepoint.stereo.surface import (
    GRID,
    SAME_SURFACE,
    UNSEEN,
    Surface,
    box_disparities,
    goes_on,
    measure_surface,
)

MARGIN = 0.25
SCREEN_SHARE = 0.15  # A surface that fills this much around a box too may stand in front of the object.
MOSTLY = 0.5
RIDDEN = ("bicycle", "motorcycle", "horse")  # A rider is in their box, and truly at their distance.
STANDS_BEHIND = 0.05  # Of its height.
SAME_DISPARITY = 0.1


def range_objects(
    greys: tuple[np.ndarray, np.ndarray], dense: np.ndarray, boxes: np.ndarray, labels: np.ndarray
) -> list[Surface]:
    """From the rectified left view's disparities, which are 0 where unknown."""
    surfaces = [_range(greys, dense, box) for box in boxes]
    hidden = _show_their_occluders(boxes, labels, np.array([each.disparity for each in surfaces]))
    return [UNSEEN if is_hidden else own for own, is_hidden in zip(surfaces, hidden, strict=True)]


def _range(greys: tuple[np.ndarray, np.ndarray], dense: np.ndarray, box: np.ndarray) -> Surface:
    """A surface that goes on beside the box, with no nearer ground just below it, may be a screen."""
    middle = sample(dense, _grid(box, np.linspace(0.2, 0.8, GRID // 2)))
    most_px = 1.3 * (np.quantile(middle[middle > 0], 0.95) if middle.any() else dense.max()) + 3
    own = box_disparities(greys, box, int(most_px))
    around = _grid(box, np.linspace(-MARGIN, 1 + MARGIN, GRID))
    whole_image = np.array([0, 0, *dense.shape[::-1]])
    is_in_box, is_in_image = inside(around, np.array([box, whole_image])).T
    beside = sample(dense, around[~is_in_box & is_in_image & (around[:, 1] < box[3])])
    surface = measure_surface(own, beside)
    below = sample(dense, around[is_in_image & (around[:, 1] > box[3] + MARGIN / 2 * (box[3] - box[1]))])
    is_grounded = (below > (1 + SAME_SURFACE) * surface.disparity).sum() > MOSTLY * (below > 0).sum()
    if is_grounded or not goes_on(beside, surface.disparity, SCREEN_SHARE):
        return surface
    hidden = layer_behind(greys, dense, _grown(box, -1 / 8), surface.disparity)
    if np.isfinite(hidden) and not goes_on(beside, hidden):  # That would be the background, through windows.
        return Surface(surface.support, hidden, (surface.disparity - hidden) / 2)  # Wide enough for both.
    if not goes_on(below, surface.disparity, MOSTLY):
        return surface
    # The surface is all round the box. If it has gaps, the object may lie anywhere behind it.
    has_gaps = np.isfinite([hidden, layer_behind(greys, dense, _grown(box, 1 / 2), surface.disparity)]).any()
    return UNSEEN if has_gaps else surface


def _show_their_occluders(boxes: np.ndarray, labels: np.ndarray, disparities: np.ndarray) -> np.ndarray:
    """Which boxes lie mostly in one that stands before them, lower in the image, and got its disparity."""
    own = boxes[:, None]
    shared = (np.minimum(own[..., 2:], boxes[:, 2:]) - np.maximum(own[..., :2], boxes[:, :2])).clip(0)
    sides = own[..., 2:] - own[..., :2]
    is_covered = shared.prod(axis=2) > MOSTLY * sides.prod(axis=2)
    is_behind = boxes[:, 3] > own[..., 3] + STANDS_BEHIND * sides[..., 1]
    is_alike = np.abs(disparities[:, None] - disparities) < SAME_DISPARITY * disparities
    return (is_covered & is_behind & is_alike & ~np.isin(labels, RIDDEN)).any(axis=1)


def _grown(box: np.ndarray, share: float) -> np.ndarray:
    return box + share * np.append(box[:2] - box[2:], box[2:] - box[:2])


def _grid(box: np.ndarray, shares: np.ndarray) -> np.ndarray:
    x, y = box[:2, None] + shares * (box[2:] - box[:2])[:, None]
    return np.column_stack([np.tile(x, len(y)), np.repeat(y, len(x))])
