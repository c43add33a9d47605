"""Warp one instant's views onto a plane, and blend them."""

from collections.abc import Mapping, Sequence

import cv2
import numpy as np

from tiepoint.core.errors import TiepointError
from tiepoint.core.pixels import Size
from tiepoint.geometry.homography import corners, keeps_shape, project, shift

MOST_PIXELS = 100_000_000
MOST_SIDE_PX = 32_000


class Canvas:
    """The part of the reference view's plane that holds the first instant's views."""

    def __init__(self, sizes: Sequence[Size], reference_from_view: np.ndarray) -> None:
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
        self._feathers = [_feather(size) for size in sizes]

    def blend(
        self, images: Mapping[int, np.ndarray], reference_from_view: np.ndarray
    ) -> tuple[np.ndarray, list[np.ndarray], list[np.ndarray]]:
        """The linear blend, each warped view, and the mask of what each covers."""
        views = []
        masks = []
        weights = np.zeros(self.size[::-1], np.float32)
        total = np.zeros((*weights.shape, 3), np.float32)
        for number, image in images.items():
            panorama_from_view = self.panorama_from_reference @ reference_from_view[number]
            view = cv2.warpPerspective(image, panorama_from_view, self.size, borderMode=cv2.BORDER_REPLICATE)
            weight = cv2.warpPerspective(
                self._feathers[number], panorama_from_view, self.size, flags=cv2.INTER_NEAREST
            )
            total += view * weight[..., None]
            weights += weight
            views.append(view)
            masks.append(weight > 0)
        return cv2.convertScaleAbs(total / np.maximum(weights, 1e-12)[..., None]), views, masks


def _feather(size: Size) -> np.ndarray:
    """Weights that fall linearly from an image's middle to its edges."""
    across, down = (np.minimum(np.arange(n), np.arange(n)[::-1]) + 1 for n in size)
    return (np.outer(down, across) / (size[0] * size[1])).astype(np.float32)
