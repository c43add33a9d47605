"""Pictures of stereo matches."""

from collections.abc import Iterator

import cv2
import numpy as np

from tiepoint.core.frame import Frame
from tiepoint.stereo.results import BACKGROUND, StereoMatches, StereoObjects
from tiepoint.viz.drawing import GREEN, SKY, VERMILION, YELLOW, below, draw_boxes, draw_matches

MOST_LINES = 120
OFF_ROW_PX = 3
LEGEND = {"object": YELLOW, "match on an object": GREEN, "on the background": SKY, "off its row": VERMILION}


def match_lines(frame: Frame, found: StereoMatches, labelled: bool = True) -> np.ndarray:
    """The objects, and an even choice of the matches: green on an object, red off their row, else blue."""
    left, right = (view.copy() for view in frame.views)
    partners = found.objects.right_boxes
    draw_boxes(right, partners[np.isfinite(partners[:, 0])], YELLOW)
    shown = slice(None, None, max(1, -(-len(found.owners) // MOST_LINES)))
    starts = found.left_xy[shown]
    ends = found.right_xy[shown]
    colours = np.where(found.owners[shown, None] == BACKGROUND, SKY, GREEN)
    colours[np.abs(starts[:, 1] - ends[:, 1]) > OFF_ROW_PX] = VERMILION
    picture = draw_matches([left, right], starts, ends, colours)
    draw_boxes(picture, found.objects.boxes, YELLOW, captions(found.objects) if labelled else ())
    return picture if found.disparity is None else below([picture, disparity_picture(found.disparity)])


def disparity_picture(disparity: np.ndarray) -> np.ndarray:
    """Near is red, far is blue, and unknown is black."""
    known = disparity[::4, ::4][disparity[::4, ::4] > 0]
    levels = cv2.convertScaleAbs(disparity, alpha=255 / np.quantile(known, 0.99) if len(known) else 0)
    return cv2.applyColorMap(levels, cv2.COLORMAP_TURBO) * (disparity > 0)[..., None]


def captions(objects: StereoObjects) -> Iterator[str]:
    columns = objects.labels, objects.disparity, objects.distance_m, objects.distance_sigma_m
    for label, disparity, distance_m, sigma_m in zip(*columns, strict=True):
        if np.isfinite(distance_m):
            yield f"{label} {distance_m:.2f} +/- {sigma_m:.2f} m"
        else:
            yield f"{label} {disparity:.1f} px" if np.isfinite(disparity) else label
