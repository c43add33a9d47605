"""Gains that make overlapping views equally bright: one for each view and colour, then smooth local ones."""

from collections.abc import Mapping

import cv2
import numpy as np

from tiepoint.stitching.compositing.layout import Layout, Overlap

SAME_SURFACE = 0.35  # In log brightness.
BLOCK = 4
REACH_BLOCKS = 3
DARKEST = 5
BRIGHTEST = 250
MOST_CLIPPED_SHARE = 0.01
MOST_DIMMING = 0.12  # In log brightness. Past that, the painter's knee holds the highlights.
LOG = np.log(np.arange(256, dtype=np.float32) + 4)


def log_gains(layout: Layout, views: Mapping[int, np.ndarray]) -> dict[int, np.ndarray]:
    """(H, W, 3) over each view's cells, from the views that are there, in those cells."""
    count = len(layout.footprints)
    system = 1e-3 * np.eye(count)
    sums = np.zeros((count, 3))
    overlaps = []
    for overlap in (each for each in layout.overlaps if set(each.views) <= views.keys()):
        first, second = layout.shared(overlap, views)
        usable = cv2.inRange(cv2.max(first, second), (0,) * 3, (BRIGHTEST,) * 3)
        usable &= cv2.inRange(cv2.min(first, second), (DARKEST,) * 3, (255,) * 3)
        if len(ratios := _log_ratio(layout, overlap, views)[overlap.mask & (usable > 0)]):
            pair = list(overlap.views)
            system[np.ix_(pair, pair)] += [[1, -1], [-1, 1]]
            sums[pair] += np.outer([1, -1], np.median(ratios, axis=0))  # The median overlooks walkers.
            overlaps.append(overlap)
    overall = np.linalg.solve(system, sums).astype(np.float32)
    overall -= _excess(layout, views, overall)

    local = {view: np.zeros((*small.shape[:2], 4), np.float32) for view, small in views.items()}
    for overlap in overlaps:
        ratio = _log_ratio(layout, overlap, views) - (overall[overlap.views[0]] - overall[overlap.views[1]])
        weight = (overlap.mask & (np.maximum.reduce(cv2.split(np.abs(ratio))) < SAME_SURFACE))[..., None]
        for own, share in zip(layout.shared(overlap, local), (0.5, -0.5), strict=True):
            own += np.concatenate([share * ratio * weight, weight], axis=2)
    return {view: overall[view] + _spread(weighted) for view, weighted in local.items()}


def _log_ratio(layout: Layout, overlap: Overlap, views: Mapping[int, np.ndarray]) -> np.ndarray:
    first, second = layout.shared(overlap, views)
    return cv2.LUT(second, LOG) - cv2.LUT(first, LOG)


def _excess(layout: Layout, views: Mapping[int, np.ndarray], overall: np.ndarray) -> float:
    """How far all the gains must come down, so that none burns out the highlights that its view holds."""
    excess = 0.0
    for view, small in views.items():
        cells = small[::2, ::2][layout.footprints[view].covered[::2, ::2]]
        if len(cells):
            brightest = np.quantile(cells * (cells < BRIGHTEST), 1 - MOST_CLIPPED_SHARE, axis=0)
            excess = max(excess, float((overall[view] + np.log((brightest + 1) / BRIGHTEST)).max()))
    return min(excess, MOST_DIMMING)


def _spread(weighted: np.ndarray) -> np.ndarray:
    """The smooth weighted mean, which fades to nothing away from the overlap."""
    size = weighted.shape[1::-1]
    small = cv2.resize(weighted, [side // BLOCK + 1 for side in size], interpolation=cv2.INTER_AREA)
    near, far = (cv2.GaussianBlur(small, (0, 0), reach) for reach in (REACH_BLOCKS / 2, 2 * REACH_BLOCKS))
    both = near + 0.2 * far
    return cv2.resize(both[..., :3] / (both[..., 3:] + 0.01), size)
