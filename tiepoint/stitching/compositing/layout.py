"""A rig's lookup maps, at full size for painting and in coarse cells for deciding what to paint."""

from dataclasses import dataclass
from itertools import combinations

import cv2
import numpy as np

from tiepoint.core.bit_depth import eight_bit
from tiepoint.core.errors import TiepointError
from tiepoint.stitching.rig.rig import Rig, RigView

MOST_PIXELS = 250_000_000
MOST_SIDE_PX = 32_000
CELLS_IN_HEIGHT = 150
LEAST_OVERLAP_CELLS = 30

Area = tuple[slice, slice]


@dataclass(frozen=True)
class Footprint:
    """`lookup` (H, W, 2) gives the view's pixel for each cell's centre, and `cells` bounds what it covers."""

    lookup: np.ndarray
    covered: np.ndarray
    cells: Area


@dataclass(frozen=True)
class Overlap:
    """One connected piece of what two views share, as a mask within `cells`."""

    views: tuple[int, int]
    cells: Area
    mask: np.ndarray


class Layout:
    def __init__(self, rig: Rig) -> None:
        width, height = rig.size
        if width * height > MOST_PIXELS or max(width, height) > MOST_SIDE_PX:
            raise TiepointError(
                f"the panorama (see --scale): is {width}x{height}, past the limit of"
                f" {MOST_PIXELS // 10**6} megapixels and {MOST_SIDE_PX:,} pixels a side"
            )
        self.rig = rig
        self.cell_px = max(
            2,
            round(
                min(min(view.size) * rig.focal_px / view.camera.fx for view in rig.views) / CELLS_IN_HEIGHT
            ),
        )
        self.shape = -(-rig.size[1] // self.cell_px), -(-rig.size[0] // self.cell_px)
        self.footprints = [self._footprint(view) for view in rig.views]
        self._cell_lookups = [self.clamped(view, own.lookup) for view, own in enumerate(self.footprints)]
        self.overlaps = []
        for a, b in combinations(range(len(rig.views)), 2):
            shared = self.footprints[a].covered & self.footprints[b].covered
            count, labels, stats, _ = cv2.connectedComponentsWithStats(shared.view(np.uint8))
            for label, (x, y, width, height, area) in zip(range(1, count), stats[1:], strict=True):
                if area >= LEAST_OVERLAP_CELLS and min(width, height) > 2:
                    cells = np.s_[y : y + height, x : x + width]
                    self.overlaps.append(Overlap((a, b), cells, labels[cells] == label))

    def pixels(self, cells: Area) -> Area:
        rows, columns = (slice(part.start * self.cell_px, part.stop * self.cell_px) for part in cells)
        return rows, columns

    def enlarge(self, values: np.ndarray) -> np.ndarray:
        return cv2.resize(values, None, fx=self.cell_px, fy=self.cell_px)

    def lookup(self, view: int, cells: Area) -> np.ndarray:
        """For each pixel of some cells, where to look in the view."""
        rows, columns = cells
        padded = np.pad(self.footprints[view].lookup, ((1, 1), (1, 1), (0, 0)), "reflect", reflect_type="odd")
        full = self.enlarge(padded[rows.start : rows.stop + 2, columns.start : columns.stop + 2])
        return np.ascontiguousarray(full[self.cell_px : -self.cell_px, self.cell_px : -self.cell_px])

    def full_lookup(self, view: int) -> tuple[np.ndarray, np.ndarray]:
        """For the pixels of a view's cells: where to look in it, and whether that lies inside it."""
        footprint = self.footprints[view]
        lookup = self.lookup(view, footprint.cells)
        near = cv2.dilate(footprint.covered[footprint.cells].view(np.uint8), np.ones((3, 3), np.uint8))
        return lookup, _inside(lookup, self.rig.views[view]) & (self.enlarge(near * 255) > 0)

    def clamped(self, view: int, lookup: np.ndarray) -> np.ndarray:
        """Kept inside the view: `cv2.remap` is several times slower at a border."""
        return lookup.clip(0, np.subtract(self.rig.views[view].size, 1.01, dtype=np.float32))

    def shrink(self, view: int, image: np.ndarray) -> np.ndarray:
        """The view in the panorama's cells, 8-bit."""
        small = cv2.remap(image, self._cell_lookups[view], None, cv2.INTER_LINEAR)
        return cv2.GaussianBlur(eight_bit(small), (3, 3), 0)

    def _footprint(self, view: RigView) -> Footprint:
        centres = (np.indices(self.shape)[::-1].reshape(2, -1).T + 0.5) * self.cell_px - 0.5
        lookup = self.rig.to_view(view, centres).reshape(*self.shape, 2).astype(np.float32)
        covered = _inside(lookup, view)
        x, y, width, height = cv2.boundingRect(cv2.dilate(covered.view(np.uint8), np.ones((3, 3), np.uint8)))
        return Footprint(lookup, covered, np.s_[y : y + max(height, 1), x : x + max(width, 1)])


def _inside(lookup: np.ndarray, view: RigView) -> np.ndarray:
    return cv2.inRange(lookup, (-0.5, -0.5), (view.size[0] - 0.5, view.size[1] - 0.5)) > 0
