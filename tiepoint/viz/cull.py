"""Pictures of culling."""

import numpy as np

from tiepoint.core.frame import Frame
from tiepoint.slam.verdicts import Culled
from tiepoint.viz.drawing import GREEN, SKY, VERMILION, YELLOW, draw_boxes, draw_points


def annotate(frame: Frame, culled: Culled, labelled: bool = True) -> np.ndarray:
    """The movable objects, the mask, and keypoints kept (blue), topped up (green) and culled (red)."""
    image = frame.image.copy()
    image[culled.moving] = image[culled.moving] * 0.7 + np.multiply(VERMILION, 0.3)
    draw_boxes(image, culled.movable.boxes, YELLOW, culled.movable.labels if labelled else ())
    draw_points(image, culled.xy[~culled.dynamic & ~culled.topped_up], SKY)
    draw_points(image, culled.xy[culled.topped_up], GREEN)
    draw_points(image, culled.xy[culled.dynamic], VERMILION)
    return image


def before_and_after(frame: Frame, culled: Culled, labelled: bool = True) -> dict[str, np.ndarray]:
    """Three images, by their titles."""
    regions, before, after = (frame.image.copy() for _ in range(3))
    draw_boxes(regions, culled.movable.boxes, YELLOW, culled.movable.labels if labelled else ())
    added = culled.topped_up
    kept = ~culled.dynamic & ~added
    draw_points(before, culled.xy[~added], SKY)
    draw_points(after, culled.xy[kept], SKY)
    draw_points(after, culled.xy[added], GREEN)
    return {
        f"frame {frame.index}: movable objects": regions,
        f"before: {(~added).sum()} keypoints": before,
        f"after: {kept.sum()} kept, {added.sum()} topped up": after,
    }


def typical(culled_counts: list[int]) -> int:
    """Of the frames where something was culled, the one with the median count: typical, not the best."""
    rows = sorted(np.flatnonzero(culled_counts).tolist(), key=culled_counts.__getitem__)
    return rows[len(rows) // 2] if rows else 0
