"""Even the exposure, steer the seams around people, and show each place from one view."""

from collections.abc import Collection, Mapping

import cv2
import numpy as np

from tiepoint.stitching.compositing.exposure import log_gains
from tiepoint.stitching.compositing.layout import Layout
from tiepoint.stitching.compositing.painter import Painter, Paints
from tiepoint.stitching.compositing.seams import CLEARANCE_CELLS, Seam

GAIN_EVERY = 10  # Frames.
GAIN_RATE = 0.5
GAIN_STEP = 0.01  # A smaller change of the log gains is not worth painting.
STRIPE_PX = 16
STRIPE_COLOURS = np.array([[40, 40, 40], [0, 94, 213]], np.uint8)
UNSEEN = 30_000  # As a count of losses: more than any cell can have.
_REACH = np.ones((5, 5), np.uint8)

Views = Mapping[int, np.ndarray]
"""By the views' places in the rig."""


class Compositor:
    """For video, where only the seams are blended: wider bands would trail behind walkers."""

    def __init__(self, layout: Layout, painter: Paints | None = None) -> None:
        self.seams = [Seam(layout, overlap) for overlap in layout.overlaps]
        self._layout = layout
        self._painter = painter or Painter(layout)
        self._present: list[int] | None = None
        self._stale: set[int] = set()
        self._frames = 0
        self._log_gains: dict[int, np.ndarray] = {}
        self._painted_log_gains: dict[int, np.ndarray] = {}
        self._gains: dict[int, np.ndarray] = {}
        self._gap: tuple[np.ndarray, np.ndarray] | None = None
        self.seams_xy = np.empty((0, 2))

    def step(self, images: Views, small: Views | None = None, stale: Collection[int] = ()) -> np.ndarray:
        """What only a missing view covers is striped. A `stale` view gives way wherever another one sees.

        `small` are the images as the layout shrinks them, if the caller has them already.
        """
        layout = self._layout
        images = dict(sorted(images.items()))
        small = {view: small[view] if small else layout.shrink(view, image) for view, image in images.items()}
        if is_new_set := list(images) != self._present:
            self._present = list(images)
            self._frames = 0
            self._gap = self._find_gap(self._present)
        lit = self._lit(small, is_new_set)
        seams = [seam for seam in self.seams if set(seam.overlap.views) <= images.keys()]
        moved = [seam.step(*layout.shared(seam.overlap, lit)) for seam in seams]
        if is_new_set or any(moved) or set(stale) != self._stale:
            self._stale = set(stale)
            self._share_out(self._weights(self._losses(seams, lit)))
            cells_xy = np.vstack([np.empty((0, 2)), *(seam.cells_xy for seam in seams)])
            self.seams_xy = (cells_xy + 0.5) * layout.cell_px
        height, width = np.multiply(layout.shape, layout.cell_px)
        panorama = self._painter.paint(images) if images else np.zeros((height, width, 3), np.uint8)
        if self._gap is not None:
            stripes, gap = self._gap
            cv2.copyTo(stripes if panorama.itemsize == 1 else stripes * np.uint16(257), gap, panorama)
        return panorama[: layout.rig.size[1], : layout.rig.size[0]]

    def _lit(self, small: Views, is_new_set: bool) -> Views:
        """The views' cells in the light that they will be painted in."""
        if self._frames % GAIN_EVERY == 0:
            self._even_exposure(small, is_new_set)
        self._frames += 1
        return {view: cv2.multiply(own, self._gains[view], dtype=cv2.CV_8U) for view, own in small.items()}

    def _even_exposure(self, small: Views, at_once: bool) -> None:
        wanted = log_gains(self._layout, small)
        if not at_once:
            wanted = {view: old + GAIN_RATE * (wanted[view] - old) for view, old in self._log_gains.items()}
        self._log_gains = wanted
        changes = (np.abs(own - self._painted_log_gains[view])[::4, ::4] for view, own in wanted.items())
        if at_once or any(np.quantile(change, 0.99) > GAIN_STEP for change in changes):
            self._painted_log_gains = wanted
            self._gains = {view: np.exp(own) for view, own in wanted.items()}
            for view, gains in self._gains.items():
                self._painter.set_gains(view, gains)

    def _share_out(self, weights: Views) -> None:
        """Give the painter each view's opacity."""
        layout = self._layout
        total = np.zeros(layout.shape, np.float32)
        for view, weight in weights.items():
            so_far = total[layout.footprints[view].cells]
            so_far += weight
            # The first view to come is opaque past its share too, or black would show through.
            opacity = cv2.convertScaleAbs((weight + 1e-12) / (so_far + 1e-12), alpha=255)
            self._painter.set_opacity(view, opacity, cv2.dilate((weight > 1e-5).view(np.uint8), _REACH))

    def _losses(self, seams: list[Seam], views: Collection[int]) -> dict[int, np.ndarray]:
        """For each view's cells, to how many others it loses them."""
        footprints = self._layout.footprints
        losses = {view: np.where(footprints[view].covered, np.int16(0), np.int16(UNSEEN)) for view in views}
        for view in self._stale & losses.keys():
            losses[view] += len(views) * footprints[view].covered
        for seam in seams:
            first, second = self._layout.shared(seam.overlap, losses)
            first_wins = seam.first_wins
            first += seam.overlap.mask & ~first_wins
            second += seam.overlap.mask & first_wins
        return losses

    def _weights(self, losses: Views) -> dict[int, np.ndarray]:
        """A cell goes to the view that loses it to the fewest others."""
        footprints = self._layout.footprints
        least = np.full(self._layout.shape, UNSEEN - 1, np.int16)
        for view, own in losses.items():
            np.minimum(least[footprints[view].cells], own, out=least[footprints[view].cells])
        unclaimed = least == UNSEEN - 1
        weights = {}
        for view, own in losses.items():
            footprint = footprints[view]
            wins = own == least[footprint.cells]
            least[footprint.cells][wins] = -1  # Of views that tie, the first has it.
            weight = cv2.blur(wins.astype(np.float32), (CLEARANCE_CELLS,) * 2)
            weight[~footprint.covered] *= 1e-3
            # The panorama's outline is finer than a cell, so views reach a little past their own.
            weight[
                unclaimed[footprint.cells] & (cv2.dilate(footprint.covered.view(np.uint8), _REACH) > 0)
            ] += 1e-6
            weights[view] = weight
        return weights

    def _find_gap(self, present: list[int]) -> tuple[np.ndarray, np.ndarray] | None:
        """Stripes, and the mask of what only missing views cover."""
        layout = self._layout
        gap = layout.covered_by(range(len(layout.footprints))) & ~layout.covered_by(present)
        if not gap.any():
            return None
        gap = layout.enlarge(gap.view(np.uint8))
        stripes = np.add.outer(*map(np.arange, gap.shape)) // STRIPE_PX % 2
        return STRIPE_COLOURS[stripes], gap
