"""Fuse one instant's views into a panorama: warp, blend, and remove ghosts."""

from collections.abc import Sequence
from dataclasses import dataclass

import cv2
import numpy as np

from tiepoint.core.errors import TiepointError
from tiepoint.core.homography import Size, corners, keeps_shape, project, shift
from tiepoint.papers.stitching.ghosts import find_ghosts
from tiepoint.papers.stitching.poisson import paint_out
from tiepoint.stitching.settings import GhostSettings

MOST_PIXELS = 100_000_000
MOST_SIDE_PX = 32_000


@dataclass(frozen=True)
class Fused:
    """The plain blend, the mask of the ghosts found in it, and the result."""

    blend: np.ndarray
    ghosts: np.ndarray
    panorama: np.ndarray
    overlap_px: int


class Fuser:
    """Draws on the reference view's plane, on a canvas that holds the first instant's views."""

    def __init__(self, sizes: Sequence[Size], reference_from_view: np.ndarray, ghosts: GhostSettings | None):
        """With `ghosts` None, the plain blend is the result."""
        views = list(zip(reference_from_view, sizes, strict=True))
        outline = np.vstack([project(homography, corners(size)) for homography, size in views])
        start = np.rint(outline.min(axis=0))
        width, height = np.rint(outline.max(axis=0)) - start + 1
        is_bounded = all(keeps_shape(homography, size) for homography, size in views)
        if not is_bounded or width * height > MOST_PIXELS or max(width, height) > MOST_SIDE_PX:
            raise TiepointError(
                f"the views do not fit a flat panorama of {MOST_PIXELS // 10**6} megapixels"
                f" and {MOST_SIDE_PX} pixels a side: they are too large, or span too wide an angle"
            )
        self.size: Size = int(width), int(height)
        self.panorama_from_reference = shift(*-start)
        self._feathers, self._ghosts = [_feather(size) for size in sizes], ghosts

    def step(self, images: Sequence[np.ndarray], reference_from_view: np.ndarray) -> Fused:
        views, masks = [], []
        total, weights = np.zeros((*self.size[::-1], 3), np.float32), np.zeros(self.size[::-1], np.float32)
        for image, feather, homography in zip(images, self._feathers, reference_from_view, strict=True):
            panorama_from_view = self.panorama_from_reference @ homography
            view = cv2.warpPerspective(image, panorama_from_view, self.size, borderMode=cv2.BORDER_REPLICATE)
            weight = cv2.warpPerspective(feather, panorama_from_view, self.size, flags=cv2.INTER_NEAREST)
            total += view * weight[..., None]
            weights += weight
            views.append(view)
            masks.append(weight > 0)
        blend = cv2.convertScaleAbs(total / np.maximum(weights, 1e-12)[..., None])

        ghosts, panorama = np.zeros(weights.shape, bool), blend
        if self._ghosts:
            ghosts = find_ghosts(views, masks, self._ghosts)
            panorama = paint_out(blend, ghosts, weights > 0)
        return Fused(blend, ghosts, panorama, int((np.sum(masks, axis=0) > 1).sum()))


def _feather(size: Size) -> np.ndarray:
    """Weights that fall linearly from an image's middle to its edges."""
    across, down = (np.minimum(np.arange(n), np.arange(n)[::-1]) + 1 for n in size)
    return (np.outer(down, across) / (size[0] * size[1])).astype(np.float32)
