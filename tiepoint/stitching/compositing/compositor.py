"""Even the exposure, steer the seams around people, and show each place from one view."""

from collections.abc import Mapping

import cv2
import numpy as np

from tiepoint.stitching.compositing.exposure import log_gains
from tiepoint.stitching.compositing.layout import Layout
from tiepoint.stitching.compositing.painter import Painter, Paints
from tiepoint.stitching.compositing.seams import CLEARANCE_CELLS, Seam

GAIN_EVERY, GAIN_RATE, GAIN_STEP = 10, 0.5, 0.01
STRIPE_PX = 16


class Compositor:
    def __init__(self, layout: Layout, painter: Paints | None = None) -> None:
        self._layout, self._painter = layout, painter or Painter(layout)
        self.seams = [Seam(layout, overlap) for overlap in layout.overlaps]
        self._present: list[int] = []
        self._frames = 0
        self._log_gains = self._painted_gains = self._gains = np.zeros(0, np.float32)
        self._gap: np.ndarray | None = None

    def step(self, images: Mapping[int, np.ndarray]) -> np.ndarray:
        """`images` are by their places in the rig. What only a missing view covers is striped."""
        layout, images = self._layout, dict(sorted(images.items()))
        is_new_set = list(images) != self._present or not self._frames
        self._present, self._frames = list(images), 1 if is_new_set else self._frames + 1
        small = {view: layout.shrink(view, image) for view, image in images.items()}
        if self._frames % GAIN_EVERY == 1:
            self._even_exposure(small, is_new_set)
        seams = [seam for seam in self.seams if set(seam.overlap.views) <= images.keys()]
        moved = [seam.step(*(self._lit(small, view, seam) for view in seam.overlap.views)) for seam in seams]
        if is_new_set or any(moved):
            self._share_out(seams)
        if is_new_set:
            self._gap = self._find_gap()
        height, width = np.multiply(layout.shape, layout.cell_px)
        panorama = self._painter.paint(images) if images else np.zeros((height, width, 3), np.uint8)
        if self._gap is not None:
            cv2.copyTo(self._gap, self._gap, panorama)
        return panorama[: layout.rig.size[1], : layout.rig.size[0]]

    @property
    def seams_xy(self) -> np.ndarray:
        """(N, 2): the centres of the seams' cells, in the panorama's pixels."""
        corners = [(seam.overlap.cells[1].start, seam.overlap.cells[0].start) for seam in self.seams]
        cells = [
            np.argwhere(seam.cells)[:, ::-1] + corner
            for seam, corner in zip(self.seams, corners, strict=True)
        ]
        return (np.vstack([np.empty((0, 2)), *cells]) + 0.5) * self._layout.cell_px

    def _even_exposure(self, small: Mapping[int, np.ndarray], at_once: bool) -> None:
        wanted = log_gains(self._layout, small)
        self._log_gains = wanted if at_once else self._log_gains + GAIN_RATE * (wanted - self._log_gains)
        if (
            at_once
            or np.quantile(np.abs(self._log_gains - self._painted_gains)[:, ::4, ::4], 0.99) > GAIN_STEP
        ):
            self._painted_gains, self._gains = self._log_gains, np.exp(self._log_gains)
            for view, footprint in enumerate(self._layout.footprints):
                self._painter.set_gains(view, self._gains[view][footprint.cells])

    def _lit(self, small: Mapping[int, np.ndarray], view: int, seam: Seam) -> np.ndarray:
        return cv2.multiply(
            small[view][seam.overlap.cells], self._gains[view][seam.overlap.cells], dtype=cv2.CV_8U
        )

    def _share_out(self, seams: list[Seam]) -> None:
        """A cell goes to the view that loses it to the fewest others. Only the seams are blended."""
        footprints = self._layout.footprints
        losses = {
            view: np.where(footprints[view].covered, np.uint8(0), np.uint8(200)) for view in self._present
        }
        for seam in seams:
            (first, second), cells, wins = seam.overlap.views, seam.overlap.cells, seam.first_wins
            losses[first][cells] += seam.overlap.mask & ~wins
            losses[second][cells] += seam.overlap.mask & wins
        least = np.minimum.reduce([*losses.values(), np.full(self._layout.shape, 199, np.uint8)])
        unclaimed, total = least == 199, np.zeros(self._layout.shape, np.float32)
        for view, own in losses.items():
            wins = own == least
            least[wins] = 255
            weight = cv2.blur(wins.astype(np.float32), (CLEARANCE_CELLS,) * 2)
            weight[own == 200] *= 1e-3
            # The panorama's outline is finer than a cell, so views reach a little past their own.
            weight[unclaimed & (cv2.dilate((own < 200).view(np.uint8), np.ones((5, 5), np.uint8)) > 0)] += (
                1e-6
            )
            total += weight
            cells = footprints[view].cells
            # The first view to come is opaque past its share too, or black would show through.
            opacity = cv2.convertScaleAbs(((weight + 1e-12) / (total + 1e-12))[cells], alpha=255)
            shown = cv2.dilate((weight[cells] > 1e-5).view(np.uint8), np.ones((5, 5), np.uint8))
            self._painter.set_opacity(view, opacity, shown)

    def _find_gap(self) -> np.ndarray | None:
        covered = np.array([footprint.covered for footprint in self._layout.footprints])
        gap = covered.any(axis=0) & ~covered[self._present].any(axis=0)
        if not gap.any():
            return None
        gap = self._layout.enlarge(np.asarray(gap, np.uint8))
        stripes = np.add.outer(*map(np.arange, gap.shape)) // STRIPE_PX % 2
        return np.array([[40, 40, 40], [0, 94, 213]], np.uint8)[stripes] * gap[..., None]
