"""Multi-band blending (Burt and Adelson, 1983): the coarser a band, the wider its strip.

Fine detail keeps the seam's narrow strip. The coarse bands fit into cells, so what they change is one smooth
gain, and the full-size views need no pyramids.
"""

from collections.abc import Mapping

import cv2
import numpy as np

from tiepoint.stitching.compositing.layout import Layout

WIDTHS_CELLS = (7, 25)
SAME_SURFACE = 0.6  # In log light.


def band_gains(
    layout: Layout, logs: Mapping[int, np.ndarray], weights: Mapping[int, np.ndarray]
) -> np.ndarray:
    """Log gains (H, W, 3) over the canvas, which turn the narrow blend by `weights` into the wide one."""
    footprints = layout.footprints
    narrow = _mixed(layout, logs, weights)
    # Blending is linear, so it can work on how each view differs from the narrow blend. Things that moved
    # are clipped, or they would leave a halo.
    differences = {
        view: (own - narrow[footprints[view].cells]).clip(-SAME_SURFACE, SAME_SURFACE)
        for view, own in logs.items()
    }
    gains = np.zeros_like(narrow)
    finer = weights
    for width in WIDTHS_CELLS:
        lows = {}
        wider = {}
        for view, own in differences.items():
            covered = footprints[view].covered[..., None].astype(np.float32)
            lows[view] = _smooth(own * covered, width) / (_smooth(covered, width)[..., None] + 1e-6)
            wider[view] = _smooth(weights[view], width) * np.minimum(footprints[view].depth / width, 1)
        gains += _mixed(layout, lows, wider) - _mixed(layout, lows, finer)
        finer = wider
    if layout.rig.is_full_turn:
        # The views' plain mean runs on across the cut, so the blend must leave it equally at both ends.
        plain = _mixed(layout, logs, {view: np.ones(own.shape, np.float32) for view, own in weights.items()})
        apart = narrow + gains - plain
        close_turn(gains, cv2.blur(apart[:, -1] - apart[:, 0], (1, WIDTHS_CELLS[0])))
    return gains


def close_turn(values: np.ndarray, gap: np.ndarray) -> None:
    """Bend both ends of `values` (H, W, 3): the last column falls by `gap` (H, 3) against the first."""
    fade = np.linspace(0.5, 0, min(WIDTHS_CELLS[-1], values.shape[1] // 2), dtype=np.float32)[:, None]
    values[:, : len(fade)] += gap[:, None] * fade
    values[:, -len(fade) :] -= gap[:, None] * fade[::-1]


def _mixed(layout: Layout, values: Mapping[int, np.ndarray], weights: Mapping[int, np.ndarray]) -> np.ndarray:
    sums = np.zeros((*layout.shape, 3), np.float32)
    total = np.full(layout.shape, 1e-9, np.float32)
    for view, own in values.items():
        weight = weights[view] * layout.footprints[view].covered
        sums[layout.footprints[view].cells] += own * weight[..., None]
        total[layout.footprints[view].cells] += weight
    return sums / total[..., None]


def _smooth(values: np.ndarray, width: int) -> np.ndarray:
    return cv2.blur(cv2.blur(values, (width, width)), (width, width))
