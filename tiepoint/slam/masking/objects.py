"""Detected objects: carried from frame to frame, and cut out of their boxes by depth."""

from dataclasses import dataclass, field

import numpy as np

from tiepoint.core.detections import Detections
from tiepoint.core.pixels import intersection_over_union
from tiepoint.slam.masking.low_resolution import LowResFrame

BODY_M = 0.4
BODY_SHARE = 0.3  # Of its size: a small object is thin too.
MARGIN = 0.1
MOST_MISSES = 2


@dataclass
class CarriedObject:
    """A box (x0, y0, x1, y1), and the indices of its own pixels or corners in the last frame."""

    label: str
    score: float
    box: np.ndarray
    pixels: np.ndarray = field(default_factory=lambda: np.empty(0, int))
    depth_m: float | None = None
    misses: int = 0
    still_frames: int = 0


class Objects:
    def __init__(self) -> None:
        self.tracked: list[CarriedObject] = []

    def carry(self, came_from: np.ndarray, grid: np.ndarray) -> None:
        """Move each box with its pixels. `came_from` (H, W, 2) is where each pixel was a frame ago."""
        steps = (grid - came_from).reshape(-1, 2)
        for each in self.tracked:
            if len(each.pixels):
                each.box = each.box + np.tile(np.median(steps[each.pixels[::7]], axis=0), 2)

    def update(self, found: Detections) -> None:
        """A new box takes over from the old one that it covers. Others outlive a few missed detections."""
        fresh = [CarriedObject(*each) for each in zip(found.labels, found.scores, found.boxes, strict=True)]
        missed = []
        for old in self.tracked:
            shares = [intersection_over_union(old.box, new.box) for new in fresh]
            if max(shares, default=0) > 0.3:
                fresh[int(np.argmax(shares))].still_frames = old.still_frames
            elif old.misses < MOST_MISSES and len(old.pixels):
                old.misses += 1
                missed.append(old)
        self.tracked = fresh + missed

    def cut_out(self, frame: LowResFrame, confirmed: np.ndarray, focal_px: float) -> None:
        """An object is what lies at its depth in and just around its box, and is not known background."""
        for each in self.tracked:
            core = box_slices(each.box, -0.2)
            area = box_slices(each.box, MARGIN)
            if each.depth_m is None:
                candidates = frame.filled_m[core][~confirmed[core]]
                # The nearer part of the middle: a box may be centred on the gap between two legs.
                each.depth_m = (
                    float(np.quantile(candidates, 0.35))
                    if candidates.size > 0.1 * frame.grey[core].size
                    else None
                )
            each.pixels = np.empty(0, int)
            if each.depth_m is not None:
                size_m = max(each.box[2:] - each.box[:2]) * each.depth_m / focal_px
                own = (
                    np.abs(frame.filled_m[area] - each.depth_m) < min(BODY_M, BODY_SHARE * size_m)
                ) & ~confirmed[area]
                rows, columns = np.nonzero(own)
                each.pixels = (rows + area[0].start) * frame.grey.shape[1] + columns + area[1].start
                if own.any():
                    each.depth_m = float(np.median(frame.filled_m[area][own]))

    def as_detections(self, scale: float) -> Detections:
        boxes = (np.reshape([each.box for each in self.tracked], (-1, 4)) + 0.5) / scale - 0.5
        scores = np.array([each.score for each in self.tracked], np.float32)
        return Detections(
            boxes.astype(np.float32), scores, np.array([each.label for each in self.tracked], object)
        )


def box_slices(box: np.ndarray, margin: float = 0) -> tuple[slice, slice]:
    """The rows and columns of a box that is widened on every side by a share of its size."""
    reach = margin * (box[2:] - box[:2])
    (x0, y0), (x1, y1) = np.rint([box[:2] - reach, box[2:] + reach + 1]).astype(int).clip(0)
    return np.s_[y0:y1, x0:x1]
