"""Warp the views at full size and lay them over one another, on the CPU."""

from collections.abc import Mapping
from typing import Protocol

import cv2
import numpy as np
from numpy import float32

from tiepoint.runtime.compiled import compiled
from tiepoint.runtime.threads import in_parallel
from tiepoint.stitching.compositing.layout import Area, Layout, intersection
from tiepoint.stitching.compositing.warp import warp

STRIP_PX = 192  # So many rows are warped and laid over while they are in the processor's cache.
GAIN_BITS = 11
KNEE_SLOPE = 0.5  # A gain never takes a value more than half way to white, so highlights keep their detail.


class Paints(Protocol):
    def set_gains(self, view: int, gains: np.ndarray) -> None:
        """(H, W, 3) float32, over the view's cells."""

    def set_opacity(self, view: int, opacity: np.ndarray, shown: np.ndarray) -> None:
        """(H, W) uint8, over the view's cells: how far it hides the views before it, and where it shows."""

    def paint(self, images: Mapping[int, np.ndarray]) -> np.ndarray:
        """The panorama, padded to whole cells."""


class Painter:
    """It keeps each view's lookup, gains and opacity at full width, but with one row for each cell.

    The rows between are interpolated as they are painted, which is faster than reading them from memory.
    """

    def __init__(self, layout: Layout) -> None:
        self._layout = layout
        self._lookups = [self._widened(own.lookup).swapaxes(1, 2).copy() for own in layout.footprints]
        self._shown: dict[int, np.ndarray] = {}
        self._gains: dict[int, np.ndarray] = {}
        self._opacities: dict[int, np.ndarray] = {}

    def set_gains(self, view: int, gains: np.ndarray) -> None:
        self._gains[view] = self._widened(
            with_rim((gains * 2**GAIN_BITS + 0.5).clip(0, 65535).astype(np.uint16))
        )

    def set_opacity(self, view: int, opacity: np.ndarray, shown: np.ndarray) -> None:
        self._opacities[view] = self._widened(with_rim(opacity))
        self._shown[view] = shown

    def paint(self, images: Mapping[int, np.ndarray]) -> np.ndarray:
        panorama = np.zeros((*self._layout.covered_px.shape, 3), next(iter(images.values())).dtype)
        rows, columns = self._layout.shape
        step = max(1, STRIP_PX // self._layout.cell_px)
        strips = [np.s_[top : top + step, 0:columns] for top in range(0, rows, step)]
        in_parallel(lambda strip: self._paint_strip(panorama, strip, images), strips)
        return panorama

    def _paint_strip(self, panorama: np.ndarray, strip: Area, images: Mapping[int, np.ndarray]) -> None:
        for view, image in images.items():
            footprint = self._layout.footprints[view]
            if cells := intersection(strip, footprint.cells):
                is_shown = self._shown[view][footprint.part(cells)].any(axis=0)
                # A view across the cut of a full turn shows at both ends, and not between.
                edges = cells[1].start + np.flatnonzero(np.diff(is_shown, prepend=False, append=False))
                for start, stop in edges.reshape(-1, 2).tolist():
                    self._paint_cells(panorama, view, image, (cells[0], slice(start, stop)))

    def warped(self, view: int, image: np.ndarray, cells: Area) -> np.ndarray:
        """The view over some of its cells, at full size."""
        layout = self._layout
        if image.dtype == np.uint8 and min(image.shape[:2]) > 1:
            columns = layout.pixels(layout.footprints[view].part(cells))[1]
            return warp(image, self._lookups[view], *self._between(view, cells), columns)
        return cv2.remap(image, layout.clamped(view, layout.lookup(view, cells)), None, cv2.INTER_LINEAR)

    def _between(self, view: int, cells: Area) -> tuple[np.ndarray, np.ndarray]:
        """For each row of pixels, the kept row above it, and how far it lies toward the next."""
        rows = self._layout.pixels(self._layout.footprints[view].part(cells))[0]
        shares, above = np.modf((np.arange(rows.start, rows.stop) + 0.5) / self._layout.cell_px + 0.5)
        return above.astype(int), shares.astype(np.float32)

    def _paint_cells(self, panorama: np.ndarray, view: int, image: np.ndarray, cells: Area) -> None:
        layout = self._layout
        columns = layout.pixels(layout.footprints[view].part(cells))[1]
        rows, canvas_columns = layout.pixels(cells)
        _lay_over(
            panorama[rows],
            layout.covered_px[rows],
            canvas_columns.start,
            self.warped(view, image, cells),
            self._gains[view],
            self._opacities[view],
            *self._between(view, cells),
            columns.start,
            np.iinfo(image.dtype).max,
        )

    def _widened(self, cells: np.ndarray) -> np.ndarray:
        """From a view's cells and one more on every side. The rim stays only above and below."""
        cell_px = self._layout.cell_px
        return cv2.resize(cells, None, fx=cell_px, fy=1)[:, cell_px:-cell_px].copy()


def with_rim(cells: np.ndarray) -> np.ndarray:
    return cv2.copyMakeBorder(cells, 1, 1, 1, 1, cv2.BORDER_REPLICATE)


@compiled()
def _lay_over(
    strip: np.ndarray,
    covered: np.ndarray,
    strip_left: int,
    view: np.ndarray,
    gains: np.ndarray,
    opacity: np.ndarray,
    above: np.ndarray,
    shares: np.ndarray,
    left: int,
    white: int,
) -> None:
    """strip += opacity * (min(gains * view, knee) - strip), over flat rows so that it runs on vectors.

    `view` starts at column `strip_left` of the strip and of `covered`, and at `left` of `gains` and
    `opacity`. Its row n lies `shares[n]` of the way from their row `above[n]` to the next.
    """
    width = view.shape[1]
    opacities = np.empty(3 * width, np.uint8)
    for y, line in enumerate(above):
        inside = covered[y, strip_left:]
        upper = opacity[line, left:]
        lower = opacity[line + 1, left:]
        share = shares[y]
        for x in range(width):
            cover = np.int32(_between(upper[x], lower[x], share) + float32(0.5)) & inside[x]
            opacities[3 * x] = opacities[3 * x + 1] = opacities[3 * x + 2] = cover
        below = strip[y].ravel()[3 * strip_left :]
        own = view[y].ravel()
        upper_gains = gains[line].ravel()[3 * left :]
        lower_gains = gains[line + 1].ravel()[3 * left :]
        for place in range(3 * width):
            value = float32(own[place])
            gain = _between(upper_gains[place], lower_gains[place], share) * float32(2.0**-GAIN_BITS)
            knee = float32(white) - float32(KNEE_SLOPE) * (float32(white) - value)
            mixed = _between(
                below[place], min(value * gain, knee), float32(opacities[place]) * float32(1 / 255)
            )
            below[place] = np.int32(mixed + float32(0.5))


@compiled(inline="always")
def _between(first: float, second: float, share: float32) -> float32:
    return float32(first) + share * (float32(second) - float32(first))
