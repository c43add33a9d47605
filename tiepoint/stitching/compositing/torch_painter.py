"""The same painting in torch, with the maps, gains and opacities kept on the device."""

from collections.abc import Mapping

import numpy as np
import torch
from torch import Tensor
from torch.nn import functional

from tiepoint.stitching.compositing.layout import Layout
from tiepoint.stitching.compositing.painter import KNEE_SLOPE


class TorchPainter:
    """It works in float32: half precision cannot address the pixels of a large frame."""

    def __init__(self, layout: Layout, device: torch.device) -> None:
        self._layout = layout
        self._device = device
        self._covered = torch.from_numpy(layout.covered_px > 0).to(device)
        self._areas = [layout.pixels(footprint.cells) for footprint in layout.footprints]
        self._grids = []
        for view, footprint in enumerate(layout.footprints):
            size = np.array(layout.rig.views[view].size, np.float32)
            grid = (2 * layout.lookup(view, footprint.cells) + 1) / size - 1
            self._grids.append(torch.from_numpy(grid[None]).to(device))
        self._gains: dict[int, Tensor] = {}
        self._opacities: dict[int, Tensor] = {}

    def set_gains(self, view: int, gains: np.ndarray) -> None:
        self._gains[view] = self._enlarge(gains)

    def set_opacity(self, view: int, opacity: np.ndarray, shown: np.ndarray) -> None:
        self._opacities[view] = self._enlarge(opacity[..., None]) / 255 * self._covered[self._areas[view]]

    @torch.inference_mode()
    def paint(self, images: Mapping[int, np.ndarray]) -> np.ndarray:
        panorama = torch.zeros((3, *self._covered.shape), device=self._device)
        depth = next(iter(images.values())).dtype
        white = np.iinfo(depth).max
        for view, image in images.items():
            warped = functional.grid_sample(
                self._planes(image), self._grids[view], padding_mode="border", align_corners=False
            )
            lit = torch.minimum(warped[0] * self._gains[view], white - KNEE_SLOPE * (white - warped[0]))
            panorama[(slice(None), *self._areas[view])].lerp_(lit, self._opacities[view])
        whole = panorama.round_().to(torch.uint8 if depth == np.uint8 else torch.int32)
        return whole.permute(1, 2, 0).contiguous().cpu().numpy().astype(depth, copy=False)

    def _planes(self, values: np.ndarray) -> Tensor:
        values = values.astype(np.float32) if values.dtype == np.uint16 else np.ascontiguousarray(values)
        return torch.from_numpy(values).to(self._device).permute(2, 0, 1)[None].float()

    def _enlarge(self, values: np.ndarray) -> Tensor:
        return functional.interpolate(
            self._planes(values), scale_factor=self._layout.cell_px, mode="bilinear"
        )[0]
