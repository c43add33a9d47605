"""Warp the views at full size and lay them over one another, on the CPU."""

from collections.abc import Mapping
from typing import Protocol

import cv2
import numpy as np

from tiepoint.core.compiled import compiled
from tiepoint.stitching.compositing.layout import Area, Layout

GAIN_BITS = 11


class Paints(Protocol):
    def set_gains(self, view: int, gains: np.ndarray) -> None:
        """(H, W, 3) float32, over the view's cells."""

    def set_opacity(self, view: int, opacity: np.ndarray, shown: np.ndarray) -> None:
        """(H, W) uint8, over the view's cells: how far it hides the views before it, and where it shows."""

    def paint(self, images: Mapping[int, np.ndarray]) -> np.ndarray:
        """The panorama, padded to whole cells."""


class Painter:
    def __init__(self, layout: Layout) -> None:
        self._layout, self._maps = layout, []
        self._covered = np.zeros(np.multiply(layout.shape, layout.cell_px), np.uint8)
        self._areas = [layout.pixels(footprint.cells) for footprint in layout.footprints]
        for view, area in enumerate(self._areas):
            lookup, inside = layout.full_lookup(view)
            self._maps.append(layout.clamped(view, lookup))
            self._covered[area][inside] = 255
        self._shown: dict[int, Area] = {}
        self._gains: dict[int, np.ndarray] = {}
        self._opacities: dict[int, np.ndarray] = {}

    def set_gains(self, view: int, gains: np.ndarray) -> None:
        self._gains[view] = self._layout.enlarge(
            (gains * 2**GAIN_BITS + 0.5).clip(0, 65535).astype(np.uint16)
        )

    def set_opacity(self, view: int, opacity: np.ndarray, shown: np.ndarray) -> None:
        self._opacities[view] = self._layout.enlarge(opacity) & self._covered[self._areas[view]]
        x, y, width, height = np.multiply(cv2.boundingRect(shown), self._layout.cell_px)
        self._shown[view] = np.s_[y : y + height + 1, x : x + width + 1]

    def paint(self, images: Mapping[int, np.ndarray]) -> np.ndarray:
        depth = next(iter(images.values())).dtype
        panorama = np.zeros((*self._covered.shape, 3), depth)
        for view, image in images.items():
            (rows, columns), shown = self._areas[view], self._shown[view]
            warped = cv2.remap(image, self._maps[view][shown], None, cv2.INTER_LINEAR)
            layers = warped, self._gains[view], self._opacities[view]
            corners = (rows.start, columns.start), (shown[0].start, shown[1].start)
            _lay_over(panorama, *layers, *corners, np.iinfo(depth).max)
        return panorama


@compiled()
def _lay_over(
    panorama: np.ndarray,
    view: np.ndarray,
    gains: np.ndarray,
    opacity: np.ndarray,
    corner: tuple[int, int],
    skipped: tuple[int, int],
    white: int,
) -> None:
    """`gains` and `opacity` start at `corner` in the panorama, and `view` starts `skipped` further on."""
    (top, left), width = skipped, view.shape[1]
    shares, one = np.empty(3 * width, np.uint8), np.float32(1)
    for y in range(len(view)):
        below = panorama[corner[0] + top + y].ravel()[3 * (corner[1] + left) :]
        own, gain, cover = view[y].ravel(), gains[top + y].ravel()[3 * left :], opacity[top + y, left:]
        for x in range(width):
            shares[3 * x] = shares[3 * x + 1] = shares[3 * x + 2] = cover[x]
        for place in range(3 * width):
            value = np.float32(own[place]) * np.float32(gain[place]) * np.float32(2.0**-GAIN_BITS)
            share = np.float32(shares[place]) * np.float32(1 / 255)
            mixed = np.float32(below[place]) * (one - share) + min(value, np.float32(white)) * share
            below[place] = np.int32(mixed + np.float32(0.5))
