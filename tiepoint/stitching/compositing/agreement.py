"""How well a rig's views agree where they overlap."""

from collections.abc import Mapping

import cv2
import numpy as np

from tiepoint.core.bit_depth import eight_bit
from tiepoint.core.keypoints import to_grey
from tiepoint.core.scores import Scores
from tiepoint.stitching.compositing.layout import Layout


def agreement(layout: Layout, images: Mapping[int, np.ndarray]) -> Scores:
    """PSNR and SSIM of the warped grey views, at full size, once their mean brightness is the same."""
    sums = np.zeros(3)
    for overlap in layout.overlaps:
        inner = cv2.erode(overlap.mask.view(np.uint8) * 255, np.ones((5, 5), np.uint8), borderValue=0)
        shared = layout.enlarge(inner) > 127
        if shared.any():
            first, second = (
                cv2.remap(
                    to_grey(eight_bit(images[view])),
                    layout.lookup(view, overlap.cells),
                    None,
                    cv2.INTER_LINEAR,
                ).astype(np.float32)
                for view in overlap.views
            )
            gain = np.sqrt((first[shared].mean() + 1) / (second[shared].mean() + 1))
            first, second = first / gain, second * gain
            sums += shared.sum(), np.square(first - second)[shared].sum(), _ssim(first, second)[shared].sum()
    pixels, squares, likeness = sums
    if not pixels:
        return {"overlap_psnr_db": None, "overlap_ssim": None}
    return {
        "overlap_psnr_db": 10 * np.log10(255**2 * pixels / squares) if squares else None,
        "overlap_ssim": likeness / pixels,
    }


def fits(layout: Layout, images: Mapping[int, np.ndarray]) -> bool:
    """False if the overlaps have detail and none of it lines up, as when the inputs are in another order."""
    small = {view: to_grey(layout.shrink(view, image)).astype(np.float32) for view, image in images.items()}
    details = {view: own - cv2.blur(own, (9, 9)) for view, own in small.items()}
    for overlap in layout.overlaps:
        inner = cv2.erode(overlap.mask.view(np.uint8), np.ones((9, 9), np.uint8), borderValue=0).view(bool)
        first, second = (details[view][overlap.cells][inner] for view in overlap.views)
        if (
            len(first) > 1000
            and min(first.std(), second.std()) > 3
            and np.corrcoef(first, second)[0, 1] < 0.2
        ):
            return False
    return True


def _ssim(first: np.ndarray, second: np.ndarray) -> np.ndarray:
    a, b, squares, ab = (
        cv2.GaussianBlur(v, (11, 11), 1.5) for v in (first, second, first**2 + second**2, first * second)
    )
    return (
        (2 * a * b + 6.5025)
        * (2 * (ab - a * b) + 58.5225)
        / ((a**2 + b**2 + 6.5025) * (squares - a**2 - b**2 + 58.5225))
    )
