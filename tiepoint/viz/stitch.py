"""Pictures of registered pairs, seams and ghosts."""

from collections.abc import Sequence

import cv2
import numpy as np

from tiepoint.core.bit_depth import eight_bit, spare_bits
from tiepoint.core.pixels import Size
from tiepoint.stitching.registration.pairs import Registration
from tiepoint.stitching.results import Stitched
from tiepoint.viz.drawing import SKY, TITLE_PX, YELLOW, draw_matches, draw_points, panels, shrink

MOST_LINES = 100
PREVIEW_WIDTH = 1800
BEFORE = "blend, with the ghosts found"
AFTER = "ghosts removed"


def inlier_lines(images: Sequence[np.ndarray], found: Registration) -> np.ndarray:
    stride = len(found.first_xy) // MOST_LINES + 1
    return draw_matches(images, found.first_xy[::stride], found.second_xy[::stride], SKY)


def annotated(result: Stitched) -> np.ndarray:
    """The panorama with its seams, or the blend with its ghosts outlined."""
    picture = (result.blend.image if result.blend else result.panorama).copy()
    draw_points(picture, result.seams_xy, YELLOW, 1)
    if result.blend and result.blend.ghosts is not None:
        outlines, _ = cv2.findContours(
            result.blend.ghosts.view(np.uint8), cv2.RETR_LIST, cv2.CHAIN_APPROX_SIMPLE
        )
        cv2.drawContours(picture, outlines, -1, YELLOW, 1 + picture.shape[1] // PREVIEW_WIDTH)
    return picture


def preview(samples: Sequence[Stitched]) -> np.ndarray:
    """The frame with the median area of ghosts, before and after; or else the first with most cameras."""
    if haunted := sorted((each for each in samples if each.ghost_px), key=lambda each: each.ghost_px):
        shown = haunted[len(haunted) // 2]
        return panels({BEFORE: annotated(shown), AFTER: shown.panorama}, PREVIEW_WIDTH)
    shown = max(samples, key=lambda each: list(each.states.values()).count("ok"))
    small = shrink(shown.panorama, PREVIEW_WIDTH)
    return eight_bit(small, spare_bits([small]))


def ghost_panels(preview: np.ndarray, panorama_size: Size) -> dict[str, np.ndarray]:
    """A preview's before and after by their titles, which a figure sets as text. Empty if it has none."""
    width = min(panorama_size[0], PREVIEW_WIDTH)
    height = round(panorama_size[1] * width / panorama_size[0])
    if len(preview) < TITLE_PX + height:
        return {}
    return {BEFORE: preview[TITLE_PX : TITLE_PX + height, :width], AFTER: preview[-height:, -width:]}
