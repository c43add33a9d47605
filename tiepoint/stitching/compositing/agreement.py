"""How well a rig's views agree where they overlap."""

from collections.abc import Mapping
from dataclasses import replace

import cv2
import numpy as np

from tiepoint.core.bit_depth import eight_bit
from tiepoint.core.keypoints import to_grey
from tiepoint.core.scores import Scores
from tiepoint.stitching.compositing.layout import Layout, Overlap

MOST_PIXELS = 2_000_000
STRIP_CELLS = 12


def agreement(layout: Layout, images: Mapping[int, np.ndarray]) -> Scores:
    """PSNR and SSIM of the warped grey views, at full size, once their mean brightness is the same."""
    sums = np.zeros(3)
    for overlap in _sampled(layout):
        shared = layout.enlarge(overlap.mask.view(np.uint8) * 255) > 127
        if shared.any():
            warped = (
                cv2.remap(images[view], layout.lookup(view, overlap.cells), None, cv2.INTER_LINEAR)
                for view in overlap.views
            )
            first, second = (to_grey(eight_bit(each)).astype(np.float32) for each in warped)
            gain = np.sqrt((first[shared].mean() + 1) / (second[shared].mean() + 1))
            first /= gain
            second *= gain
            sums += shared.sum(), np.square(first - second)[shared].sum(), _ssim(first, second)[shared].sum()
    pixels, squares, ssim = sums
    if not pixels:
        return {"overlap_psnr_db": None, "overlap_ssim": None}
    return {
        "overlap_psnr_db": 10 * np.log10(255**2 * pixels / squares) if squares else None,
        "overlap_ssim": ssim / pixels,
    }


def fits(layout: Layout, small: Mapping[int, np.ndarray]) -> bool:
    """False if the overlaps have detail and none of it lines up, as when the inputs are in another order."""
    greys = {view: to_grey(own).astype(np.float32) for view, own in small.items()}
    details = {view: own - cv2.blur(own, (9, 9)) for view, own in greys.items()}
    for overlap in layout.overlaps:
        inner = cv2.erode(overlap.mask.view(np.uint8), np.ones((9, 9), np.uint8), borderValue=0).view(bool)
        first, second = (own[inner] for own in layout.shared(overlap, details))
        has_detail = len(first) > 1000 and min(first.std(), second.std()) > 3
        if has_detail and np.corrcoef(first, second)[0, 1] < 0.2:
            return False
    return True


def _sampled(layout: Layout) -> list[Overlap]:
    """The overlaps without their rims or, past `MOST_PIXELS`, evenly spaced strips of them."""
    kernel = np.ones((5, 5), np.uint8)
    inner = [
        replace(each, mask=cv2.erode(each.mask.view(np.uint8), kernel, borderValue=0).view(bool))
        for each in layout.overlaps
    ]
    stride = int(sum(each.mask.sum() for each in inner) * layout.cell_px**2 // MOST_PIXELS) + 1
    if stride == 1:
        return inner
    strips = []
    for overlap in inner:
        rows, columns = overlap.cells
        for top in range(0, len(overlap.mask), STRIP_CELLS):
            mask = overlap.mask[top : top + STRIP_CELLS]
            cells = slice(rows.start + top, rows.start + top + len(mask)), columns
            strips.append(Overlap(overlap.views, cells, mask))
    return strips[stride // 2 :: stride]


def _ssim(first: np.ndarray, second: np.ndarray) -> np.ndarray:
    a, b, squares, ab = (
        cv2.GaussianBlur(v, (11, 11), 1.5) for v in (first, second, first**2 + second**2, first * second)
    )
    return (
        (2 * a * b + 6.5025)
        * (2 * (ab - a * b) + 58.5225)
        / ((a**2 + b**2 + 6.5025) * (squares - a**2 - b**2 + 58.5225))
    )
