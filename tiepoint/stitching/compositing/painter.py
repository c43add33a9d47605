"""Warp the views at full size and lay them over one another, on the CPU."""

from collections.abc import Mapping
from typing import Protocol

import cv2
import numpy as np

from tiepoint.core.compiled import compiled
from tiepoint.core.threads import in_parallel
from tiepoint.stitching.compositing.layout import Area, Layout, intersection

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
    """For video: it keeps each view's map, gains and opacity at full size."""

    def __init__(self, layout: Layout) -> None:
        self._layout = layout
        self._areas = [layout.pixels(footprint.cells) for footprint in layout.footprints]
        self._maps = [
            layout.clamped(view, layout.lookup(view, own.cells)) for view, own in enumerate(layout.footprints)
        ]
        self._shown: dict[int, Area] = {}
        self._gains: dict[int, np.ndarray] = {}
        self._opacities: dict[int, np.ndarray] = {}

    def set_gains(self, view: int, gains: np.ndarray) -> None:
        self._gains[view] = self._layout.enlarge(_fixed_point(gains))

    def set_opacity(self, view: int, opacity: np.ndarray, shown: np.ndarray) -> None:
        self._opacities[view] = self._layout.enlarge(opacity) & self._layout.covered_px[self._areas[view]]
        x, y, width, height = (side * self._layout.cell_px for side in cv2.boundingRect(shown))
        self._shown[view] = np.s_[y : y + height + 1, x : x + width + 1]

    def paint(self, images: Mapping[int, np.ndarray]) -> np.ndarray:
        panorama = _blank(self._layout, images)
        for view, image in images.items():
            warped = cv2.remap(image, self._maps[view][self._shown[view]], None, cv2.INTER_LINEAR)
            corners = _corner(self._areas[view]), _corner(self._shown[view])
            _lay_over(
                panorama,
                warped,
                self._gains[view],
                self._opacities[view],
                *corners,
                np.iinfo(image.dtype).max,
            )
        return panorama


class TilePainter:
    """For photos: nothing but the panorama itself exists at full size for longer than one tile."""

    def __init__(self, layout: Layout) -> None:
        self._layout = layout
        self._shown: dict[int, np.ndarray] = {}
        self._gains: dict[int, np.ndarray] = {}
        self._opacities: dict[int, np.ndarray] = {}

    def set_gains(self, view: int, gains: np.ndarray) -> None:
        self._gains[view] = _fixed_point(gains)

    def set_opacity(self, view: int, opacity: np.ndarray, shown: np.ndarray) -> None:
        self._opacities[view] = opacity
        self._shown[view] = shown

    def paint(self, images: Mapping[int, np.ndarray]) -> np.ndarray:
        panorama = _blank(self._layout, images)
        in_parallel(lambda tile: self._paint_tile(panorama, tile, images), self._layout.tiles())
        return panorama

    def _paint_tile(self, panorama: np.ndarray, tile: Area, images: Mapping[int, np.ndarray]) -> None:
        layout = self._layout
        for view, image in images.items():
            footprint = layout.footprints[view]
            cells = intersection(tile, footprint.cells)
            if cells and self._shown[view][part := footprint.part(cells)].any():
                warped = cv2.remap(
                    image, layout.clamped(view, layout.lookup(view, cells)), None, cv2.INTER_LINEAR
                )
                gains = layout.enlarge_part(self._gains[view], part)
                opacity = (
                    layout.enlarge_part(self._opacities[view], part) & layout.covered_px[layout.pixels(cells)]
                )
                corner = _corner(layout.pixels(cells))
                _lay_over(panorama, warped, gains, opacity, corner, (0, 0), np.iinfo(image.dtype).max)


def _blank(layout: Layout, images: Mapping[int, np.ndarray]) -> np.ndarray:
    return np.zeros((*layout.covered_px.shape, 3), next(iter(images.values())).dtype)


def _corner(area: Area) -> tuple[int, int]:
    return area[0].start, area[1].start


def _fixed_point(gains: np.ndarray) -> np.ndarray:
    return (gains * 2**GAIN_BITS + 0.5).clip(0, 65535).astype(np.uint16)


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
    """panorama += opacity * (min(gains * view, knee) - panorama), over flat rows so that it runs on vectors.

    `gains` and `opacity` start at `corner` in the panorama, and `view` starts `skipped` further on.
    """
    top, left = skipped
    width = view.shape[1]
    shares = np.empty(3 * width, np.uint8)
    for y in range(len(view)):
        below = panorama[corner[0] + top + y].ravel()[3 * (corner[1] + left) :]
        own = view[y].ravel()
        gain = gains[top + y].ravel()[3 * left :]
        cover = opacity[top + y, left:]
        for x in range(width):
            shares[3 * x] = shares[3 * x + 1] = shares[3 * x + 2] = cover[x]
        for place in range(3 * width):
            value = np.float32(own[place])
            knee = np.float32(white) - np.float32(KNEE_SLOPE) * (np.float32(white) - value)
            lit = min(value * np.float32(gain[place]) * np.float32(2.0**-GAIN_BITS), knee)
            share = np.float32(shares[place]) * np.float32(1 / 255)
            mixed = np.float32(below[place]) * (np.float32(1) - share) + lit * share
            below[place] = np.int32(mixed + np.float32(0.5))
