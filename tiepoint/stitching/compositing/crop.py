"""Cut a panorama down to the largest rectangle that is all picture."""

import cv2
import numpy as np

from tiepoint.core.errors import TiepointError
from tiepoint.stitching.compositing.layout import Layout
from tiepoint.stitching.rig.rig import Rig


def cropped(layout: Layout) -> Rig:
    """The rig of that rectangle, to within a cell. A full turn stays one, if any of its rows is whole."""
    rig = layout.rig
    side = layout.cell_px
    width, height = rig.size
    padding = np.subtract(layout.covered_px.shape, (height, width)).tolist()
    covered = cv2.copyMakeBorder(
        layout.covered_px[:height, :width], 0, padding[0], 0, padding[1], cv2.BORDER_REPLICATE
    )
    full = covered.reshape(layout.shape[0], side, layout.shape[1], side).min(axis=(1, 3)) > 0
    if rig.is_full_turn and full.all(axis=1).any():
        full &= full.all(axis=1, keepdims=True)
    if not full.any():
        raise TiepointError("`crop`: the masks leave no picture")
    left, top, right, bottom = np.minimum(np.multiply(largest_rectangle(full), side), rig.size * 2).tolist()
    return rig.reframed(1, (left, top), ((right - left) // 2 * 2, (bottom - top) // 2 * 2))


def largest_rectangle(full: np.ndarray) -> tuple[int, int, int, int]:
    """Left, top, right and bottom, the last two past its end.

    Row by row, each column holds the run of full cells above it, and how far that run can be widened.
    """
    width = full.shape[1]
    columns = np.arange(width)
    heights = np.zeros(width, int)
    lefts = np.zeros(width, int)
    rights = np.full(width, width)
    best = (0, 0, 0, 0)
    most = 0
    for y, row in enumerate(full):
        heights = np.where(row, heights + 1, 0)
        lefts = np.where(row, np.maximum(lefts, np.maximum.accumulate(np.where(row, 0, columns + 1))), 0)
        ends = np.minimum.accumulate(np.where(row, width, columns)[::-1])[::-1]
        rights = np.where(row, np.minimum(rights, ends), width)
        areas = heights * (rights - lefts)
        if areas[x := areas.argmax()] > most:
            most = areas[x]
            best = lefts[x], y + 1 - heights[x], rights[x], y + 1
    return best
