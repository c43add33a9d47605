"""Composite photos: fit their light, map it to one picture's tones, cut the seams, and blend in bands."""

from collections.abc import Collection
from dataclasses import replace
from functools import cache

import cv2
import numpy as np

from tiepoint.stitching.compositing.bands import band_gains
from tiepoint.stitching.compositing.compositor import Compositor, Views
from tiepoint.stitching.compositing.layout import Area, Layout
from tiepoint.stitching.compositing.painter import Painter, with_rim
from tiepoint.stitching.compositing.photometry import fit_photometry
from tiepoint.stitching.compositing.tones import Tones, choose_tones, retone
from tiepoint.stitching.results import Layer


class TonedPainter(Painter):
    """It maps each view's values to the panorama's tones as it warps them."""

    def set_tones(self, tones: Tones) -> None:
        self._tables = cache(tones.tables)
        self._fields = {
            view: (with_rim(own), with_rim(tones.excesses[view])) for view, own in tones.offsets.items()
        }
        for view, own in tones.offsets.items():
            self.set_gains(view, np.ones_like(own))

    def warped(self, view: int, image: np.ndarray, cells: Area) -> np.ndarray:
        warped = super().warped(view, image, cells)
        rows, columns = self._layout.footprints[view].part(cells)
        around = np.s_[rows.start : rows.stop + 2, columns.start : columns.stop + 2]
        offsets, excesses = (self._widened(own[around]) for own in self._fields[view])
        above, shares = self._between(view, cells)
        retone(warped, *self._tables(image.dtype), offsets, excesses, above - rows.start, shares)
        return warped


class PhotoCompositor(Compositor):
    """`reference` is the place of the view whose exposure and white balance the others take."""

    def __init__(self, layout: Layout, reference: int | None = None) -> None:
        self._toner = TonedPainter(layout)
        self._reference = reference
        super().__init__(layout, self._toner)

    def layer(self, view: int, image: np.ndarray) -> Layer:
        """A view of the last step, as it is painted."""
        layout = self._layout
        cells = layout.footprints[view].cells
        rows, columns = layout.pixels(cells)
        width, height = layout.rig.size
        inside = np.s_[: height - rows.start, : width - columns.start]
        mask = layout.sees(view, layout.lookup(view, cells))[inside].copy()
        return Layer(self._toner.warped(view, image, cells)[inside], mask, (columns.start, rows.start))

    def step(self, images: Views, small: Views | None = None, stale: Collection[int] = ()) -> np.ndarray:
        self._present = None  # Nothing carries over from one set of photos to the next.
        return super().step(images, small, stale)

    def _lit(self, small: Views, is_new_set: bool) -> Views:
        if not small:
            return {}
        self._tones = choose_tones(self._layout, small, fit_photometry(self._layout, small), self._reference)
        self._lights = {view: self._tones.lights(view, own) for view, own in small.items()}
        # Seams compare the views as they will be shown.
        darkest = float(self._tones.response[0])
        step = (self._tones.peak - darkest) / 255
        curve = np.rint(255 * self._tones.shown(darkest + step * np.arange(256))).astype(np.uint8)
        return {
            view: cv2.LUT(
                cv2.convertScaleAbs(np.maximum(own, darkest), alpha=1 / step, beta=-darkest / step), curve
            )
            for view, own in self._lights.items()
        }

    def _share_out(self, weights: Views) -> None:
        super()._share_out(weights)
        if weights:
            gains = band_gains(self._layout, self._lights, weights)
            offsets = {
                view: own + gains[self._layout.footprints[view].cells]
                for view, own in self._tones.offsets.items()
            }
            self._toner.set_tones(replace(self._tones, offsets=offsets))
