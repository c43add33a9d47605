"""A seam between two views. It stays where it is until someone comes near, and then goes around them."""

import cv2
import numpy as np

from tiepoint.runtime.compiled import compiled
from tiepoint.stitching.compositing.layout import Layout, Overlap

DISPUTED = 20  # Grey levels by which two views differ, beyond what they usually do there.
CLEARANCE_CELLS = 3
GAP_CELLS = 21  # Two images of one walker may be this far apart, and the seam must not pass between.
SETTLING_FRAMES = 30
END_WEIGHT = 0.5  # An end is two cells thick.


class Seam:
    """Inside, the overlap is oriented so that the seam runs down it, with the first view on the left."""

    def __init__(self, layout: Layout, overlap: Overlap) -> None:
        self.overlap = overlap
        first, second = layout.shared(
            overlap, {view: layout.footprints[view].depth for view in overlap.views}
        )
        lean = (second - first) / (first + second + 1e-6)
        slopes = [slope[overlap.mask].mean() for slope in np.gradient(lean)]
        self._is_across = abs(slopes[0]) > abs(slopes[1])
        self._way = 1 if slopes[0 if self._is_across else 1] > 0 else -1
        self._inside = self._oriented(overlap.mask)
        self._usual = np.zeros(overlap.mask.shape, np.uint8)
        # Beside the overlap a seam would follow a view's edge, with no room to blend or to see anyone.
        one_view = self._oriented((first > 0) != (second > 0))
        cramped = self._oriented(np.minimum(first, second) < CLEARANCE_CELLS) & self._inside
        self._base = (1 + 3 * self._oriented(lean**2) * self._inside + 300 * one_view + 10 * cramped).astype(
            np.float32
        )
        # Where one view ends inside the other, showing it up to there makes a seam too.
        reach = np.ones((2 * CLEARANCE_CELLS - 1,) * 2, np.uint8)
        beyond = {
            view: cv2.erode(layout.footprints[view].covered.view(np.uint8), reach, borderValue=0)
            for view in overlap.views
        }
        first_goes_on, second_goes_on = layout.shared(overlap, beyond)
        self._first_ends = self._oriented(second_goes_on > first_goes_on) & self._inside
        self._second_ends = self._oriented(first_goes_on > second_goes_on) & self._inside
        self._open_ends = np.zeros_like(self._inside)
        self._path: np.ndarray | None = None
        self._quiet_frames = 0

    def step(self, first: np.ndarray, second: np.ndarray) -> bool:
        """Take the two views' cells in the overlap. Returns whether the seam has moved."""
        difference = np.maximum.reduce(cv2.split(cv2.absdiff(first, second))) * self.overlap.mask
        disputed = self._oriented(cv2.subtract(difference, self._usual) > DISPUTED).view(np.uint8)
        self._usual += (difference > self._usual).view(np.uint8) - (difference < self._usual).view(np.uint8)
        someone = cv2.dilate(disputed, np.ones((2 * CLEARANCE_CELLS + 1,) * 2, np.uint8))
        between = someone | cv2.morphologyEx(
            someone, cv2.MORPH_CLOSE, np.ones((1, GAP_CELLS), np.uint8), borderValue=0
        )
        is_touched = self._path is None or bool(
            (between & self._path).any() or (someone & self._open_ends).any()
        )
        self._quiet_frames = 0 if is_touched else self._quiet_frames + 1
        if not is_touched and self._quiet_frames != SETTLING_FRAMES:
            return False
        near = cv2.blur(self._oriented(np.minimum(difference, 80)).astype(np.float32) ** 2, (5, 5))
        costs = self._base + near / 20 + np.float32(40) * someone + np.float32(40) * between
        if self._path is not None and is_touched:
            costs *= 1 - np.float32(0.5) * self._path
        cuts = END_WEIGHT * (near / 20 + np.float32(40) * someone)
        # The cost of leaving a row at each column: the first view ending before it, and the second after.
        exits = (cuts * self._first_ends - cuts * self._second_ends).cumsum(axis=1)
        self._path, self._columns = _cheapest_path(costs, exits)
        is_first = np.arange(costs.shape[1]) < self._columns[:, None]
        self._open_ends = np.where(is_first, self._first_ends, self._second_ends)
        return True

    @property
    def first_wins(self) -> np.ndarray:
        return self._unoriented(np.arange(self._inside.shape[1]) < self._columns[:, None])

    @property
    def cells_xy(self) -> np.ndarray:
        """(N, 2): its cells in the canvas."""
        cells = self._unoriented(self._inside & (False if self._path is None else self._path > 0))
        return np.argwhere(cells)[:, ::-1] + [self.overlap.cells[1].start, self.overlap.cells[0].start]

    def _unoriented(self, values: np.ndarray) -> np.ndarray:
        return values[:, :: self._way].T if self._is_across else values[:, :: self._way]

    def _oriented(self, values: np.ndarray) -> np.ndarray:
        return np.ascontiguousarray((values.T if self._is_across else values)[:, :: self._way])


@compiled()
def _cheapest_path(costs: np.ndarray, exits: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """From top to bottom, down and sideways: its cells as a mask, and where it leaves each row."""
    height, width = costs.shape
    totals = np.zeros(width)  # Of the cheapest path to each cell of the current row.
    entries = np.empty((height, width), np.int32)  # The column in which that path came down into the row.
    for row in range(height):
        totals += costs[row]
        entries[row] = np.arange(width)
        for way in (1, -1):
            for column in range(1, width) if way > 0 else range(width - 2, -1, -1):
                if totals[column - way] + costs[row, column] < totals[column]:
                    totals[column] = totals[column - way] + costs[row, column]
                    entries[row, column] = entries[row, column - way]
        totals += exits[row]
    path = np.zeros((height, width), np.uint8)
    columns = np.empty(height, np.int32)
    column = int(np.argmin(totals))
    for row in range(height - 1, -1, -1):
        columns[row] = column
        entry = entries[row, column]
        path[row, min(entry, column) : max(entry, column) + 1] = 1
        column = entry
    return path, columns
