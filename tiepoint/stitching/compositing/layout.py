"""Where a rig's views lie: in coarse cells for deciding what to paint, and in pixels for painting.

Each view's arrays cover only its own part of the canvas, so that memory grows in step with the views.
"""

from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass
from functools import cached_property
from itertools import combinations, product

import cv2
import numpy as np

from tiepoint.core.bit_depth import eight_bit
from tiepoint.core.errors import TiepointError
from tiepoint.stitching.rig.rig import GRID_STEPS, Rig, RigView, grid_over

MOST_PIXELS = 250_000_000
MOST_SIDE_PX = 32_000
CELLS_IN_HEIGHT = 150
LEAST_OVERLAP_CELLS = 30
MARGIN_CELLS = 2
TILE_PX = 512

Area = tuple[slice, slice]
"""Rows and columns of the canvas."""


@dataclass(frozen=True)
class Footprint:
    """`covered` (H, W) says which of `cells` the view sees.

    `lookup` (H + 2, W + 2, 2) gives the view's pixel for each cell's centre, and for one more on every side.
    """

    cells: Area
    covered: np.ndarray
    lookup: np.ndarray

    def part(self, cells: Area) -> Area:
        """Some of its cells, as an index into its own arrays."""
        return within(cells, self.cells)

    @cached_property
    def depth(self) -> np.ndarray:
        """How many cells each is from the view's edge."""
        return cv2.distanceTransform(np.pad(self.covered, 1).view(np.uint8), cv2.DIST_L2, 3)[1:-1, 1:-1]


@dataclass(frozen=True)
class Overlap:
    """One connected piece of what two views share, as a mask within `cells`."""

    views: tuple[int, int]
    cells: Area
    mask: np.ndarray


class Layout:
    """`masks`, by the views' places in the rig, are 0 on the pixels that must not be shown."""

    def __init__(self, rig: Rig, masks: Mapping[int, np.ndarray] | None = None) -> None:
        width, height = rig.size
        if width * height > MOST_PIXELS or max(width, height) > MOST_SIDE_PX:
            raise TiepointError(
                f"the panorama (see `scale`): is {width}x{height}, past the limit of"
                f" {MOST_PIXELS // 10**6} megapixels and {MOST_SIDE_PX:,} pixels a side"
            )
        self.rig = rig
        least_side_px = min(min(view.size) * rig.focal_px / view.camera.fx for view in rig.views)
        self.cell_px = max(2, round(least_side_px / CELLS_IN_HEIGHT))
        self.shape = -(-height // self.cell_px), -(-width // self.cell_px)
        self._masks = {view: self._shrunk_mask(view, mask) for view, mask in (masks or {}).items()}
        self.footprints = [self._footprint(view) for view in range(len(rig.views))]
        self.cell_lookups = [
            self.clamped(view, own.lookup[1:-1, 1:-1]) for view, own in enumerate(self.footprints)
        ]
        self.overlaps = [
            each for pair in combinations(range(len(rig.views)), 2) for each in self._overlaps(*pair)
        ]

    def pixels(self, cells: Area) -> Area:
        rows, columns = (slice(part.start * self.cell_px, part.stop * self.cell_px) for part in cells)
        return rows, columns

    def _tiles(self) -> Iterator[Area]:
        side = max(1, TILE_PX // self.cell_px)
        rows, columns = (
            [slice(at, min(at + side, stop)) for at in range(0, stop, side)] for stop in self.shape
        )
        return product(rows, columns)

    def enlarge(self, values: np.ndarray) -> np.ndarray:
        return cv2.resize(values, None, fx=self.cell_px, fy=self.cell_px)

    def lookup(self, view: int, cells: Area) -> np.ndarray:
        """For each pixel of some of a view's cells, where to look in the view."""
        rows, columns = (slice(each.start, each.stop + 2) for each in self.footprints[view].part(cells))
        inner = slice(self.cell_px, -self.cell_px)
        return np.ascontiguousarray(self.enlarge(self.footprints[view].lookup[rows, columns])[inner, inner])

    def clamped(self, view: int, lookup: np.ndarray) -> np.ndarray:
        """Kept inside the view: `cv2.remap` is several times slower at a border."""
        limits = np.subtract(self.rig.views[view].size, 1.01, dtype=np.float32)
        rows = lookup.reshape(len(lookup), -1)  # numpy is slow along an axis of two.
        return np.minimum(np.maximum(rows, 0), np.tile(limits, lookup.shape[1])).reshape(lookup.shape)

    def shrink(self, view: int, image: np.ndarray) -> np.ndarray:
        """The view in its cells, 8-bit."""
        small = cv2.remap(image, self.cell_lookups[view], None, cv2.INTER_LINEAR)
        return cv2.GaussianBlur(eight_bit(small), (3, 3), 0)

    def shared(self, overlap: Overlap, values: Mapping[int, np.ndarray]) -> list[np.ndarray]:
        """The overlap's part of each of its two views' `values`."""
        return [values[view][self.footprints[view].part(overlap.cells)] for view in overlap.views]

    def covered_by(self, views: Iterable[int]) -> np.ndarray:
        covered = np.zeros(self.shape, bool)
        for view in views:
            covered[self.footprints[view].cells] |= self.footprints[view].covered
        return covered

    @cached_property
    def covered_px(self) -> np.ndarray:
        """255 where the panorama has a picture, and else 0. It is padded to whole cells."""
        views = range(len(self.footprints))
        kernel = np.ones((3, 3), np.uint8)
        inner = cv2.erode(self.covered_by(views).view(np.uint8), kernel, borderValue=0)
        covered = cv2.resize(
            inner * 255, None, fx=self.cell_px, fy=self.cell_px, interpolation=cv2.INTER_NEAREST
        )
        outlines = [
            cv2.dilate(own.covered.view(np.uint8), kernel, iterations=MARGIN_CELLS) & ~inner[own.cells]
            for own in self.footprints
        ]
        for tile, view in product(self._tiles(), views):
            footprint = self.footprints[view]
            if (cells := intersection(tile, footprint.cells)) and (
                near := outlines[view][footprint.part(cells)]
            ).any():
                is_near = near.view(bool).repeat(self.cell_px, 0).repeat(self.cell_px, 1)
                covered[self.pixels(cells)][is_near & self.sees(view, self.lookup(view, cells))] = 255
        return covered

    def _footprint(self, view: int) -> Footprint:
        rows, columns = searched = self._bounds(self.rig.views[view])
        places = np.mgrid[rows.start - 1 : rows.stop + 1, columns.start - 1 : columns.stop + 1]
        centres = (places[::-1].reshape(2, -1).T + 0.5) * self.cell_px - 0.5
        lookup = (
            self.rig.to_view(self.rig.views[view], centres).reshape(*places.shape[1:], 2).astype(np.float32)
        )
        covered = self.sees(view, lookup)[1:-1, 1:-1].copy()
        reached = cv2.dilate(covered.view(np.uint8), np.ones((3, 3), np.uint8), iterations=MARGIN_CELLS)
        x, y, width, height = cv2.boundingRect(reached) if covered.any() else (0, 0, 1, 1)
        return Footprint(
            _placed(searched, x, y, width, height),
            covered[y : y + height, x : x + width].copy(),
            lookup[y : y + height + 2, x : x + width + 2].copy(),
        )

    def _bounds(self, view: RigView) -> Area:
        """Cells that surely hold the view."""
        cells = self.rig.to_panorama(view, grid_over(view.size))[:, ::-1] / self.cell_px
        margin = 2 * np.ptp(cells, axis=0) / GRID_STEPS + MARGIN_CELLS + 1
        start = np.clip(cells.min(axis=0) - margin, 0, np.subtract(self.shape, 1)).astype(int)
        stop = np.clip(cells.max(axis=0) + margin, start + 1, self.shape).astype(int)
        return np.s_[int(start[0]) : int(stop[0]), int(start[1]) : int(stop[1])]

    def _overlaps(self, a: int, b: int) -> Iterator[Overlap]:
        first = self.footprints[a]
        second = self.footprints[b]
        if cells := intersection(first.cells, second.cells):
            shared = first.covered[first.part(cells)] & second.covered[second.part(cells)]
            _, labels, stats, _ = cv2.connectedComponentsWithStats(shared.view(np.uint8))
            for label, (x, y, width, height, area) in enumerate(stats[1:].tolist(), 1):
                if area >= LEAST_OVERLAP_CELLS and min(width, height) > 2:
                    mask = labels[y : y + height, x : x + width] == label
                    yield Overlap((a, b), _placed(cells, x, y, width, height), mask)

    def sees(self, view: int, lookup: np.ndarray) -> np.ndarray:
        width, height = self.rig.views[view].size
        inside = cv2.inRange(lookup, (-0.5, -0.5), (width - 0.5, height - 0.5)) > 0
        if view in self._masks:
            inside &= cv2.remap(self._masks[view], self.clamped(view, lookup), None, cv2.INTER_NEAREST) > 0
        return inside

    def _shrunk_mask(self, view: int, mask: np.ndarray) -> np.ndarray:
        """By two cells, since blending reaches that far past the cells that a view covers."""
        reach_px = round(2 * self.cell_px * self.rig.views[view].camera.fx / self.rig.focal_px)
        return cv2.erode(mask, np.ones((2 * reach_px + 1,) * 2, np.uint8))


def intersection(first: Area, second: Area) -> Area | None:
    rows, columns = (
        slice(max(a.start, b.start), min(a.stop, b.stop)) for a, b in zip(first, second, strict=True)
    )
    return (rows, columns) if rows.start < rows.stop and columns.start < columns.stop else None


def within(part: Area, whole: Area) -> Area:
    """`part`, counted from the corner of `whole`."""
    rows, columns = (slice(a.start - b.start, a.stop - b.start) for a, b in zip(part, whole, strict=True))
    return rows, columns


def _placed(whole: Area, x: int, y: int, width: int, height: int) -> Area:
    top = whole[0].start + y
    left = whole[1].start + x
    return np.s_[top : top + height, left : left + width]
