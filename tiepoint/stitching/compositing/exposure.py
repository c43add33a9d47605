"""Gains that make overlapping views equally bright: one for each view and colour, then smooth local ones."""

from collections.abc import Mapping

import cv2
import numpy as np

from tiepoint.stitching.compositing.layout import Layout

SAME_SURFACE = 0.35  # In log brightness.
BLOCK = 4
REACH_BLOCKS = 3
LOG = np.log(np.arange(256, dtype=np.float32) + 4)


def log_gains(layout: Layout, views: Mapping[int, np.ndarray]) -> np.ndarray:
    """(V, H, W, 3) over the layout's cells, from the views that are there, in those cells."""
    count = len(layout.footprints)
    system, sums, ratios = 1e-3 * np.eye(count), np.zeros((count, 3)), []
    for overlap in (each for each in layout.overlaps if set(each.views) <= views.keys()):
        first, second = (views[view][overlap.cells] for view in overlap.views)
        ratio = cv2.LUT(second, LOG) - cv2.LUT(first, LOG)
        unclipped = cv2.inRange(cv2.max(first, second), (0,) * 3, (250,) * 3) & cv2.inRange(
            cv2.min(first, second), (5,) * 3, (255,) * 3
        )
        usable = overlap.mask & (unclipped > 0)
        if usable.any():
            sides = np.eye(count)[overlap.views[0]] - np.eye(count)[overlap.views[1]]
            system += np.outer(sides, sides)
            sums += np.outer(sides, np.median(ratio[usable], axis=0))  # The median overlooks walkers.
            ratios.append((overlap, ratio))
    overall = np.linalg.solve(system, sums).astype(np.float32)

    local = np.zeros((count, *layout.shape, 4), np.float32)
    for overlap, ratio in ratios:
        a, b = overlap.views
        ratio -= overall[a] - overall[b]
        weight = (overlap.mask & (np.maximum.reduce(cv2.split(np.abs(ratio))) < SAME_SURFACE))[
            ..., None
        ].astype(np.float32)
        for view, share in ((a, 0.5), (b, -0.5)):
            local[view][overlap.cells] += np.concatenate([share * ratio * weight, weight], axis=2)
    return np.array([own + _spread(values) for own, values in zip(overall, local, strict=True)])


def _spread(weighted: np.ndarray) -> np.ndarray:
    """The smooth weighted mean, which fades to nothing away from the overlap."""
    size = weighted.shape[1::-1]
    small = cv2.resize(weighted, [side // BLOCK + 1 for side in size], interpolation=cv2.INTER_AREA)
    near, far = (cv2.GaussianBlur(small, (0, 0), reach) for reach in (REACH_BLOCKS / 2, 2 * REACH_BLOCKS))
    both = near + 0.2 * far
    return cv2.resize(both[..., :3] / (both[..., 3:] + 0.01), size)
