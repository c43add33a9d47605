"""Detected objects: carried from frame to frame, and cut out of their boxes by depth."""

from collections import deque
from dataclasses import dataclass, field

import numpy as np

from tiepoint.core.detections import Detections
from tiepoint.detectors.association import MISSED, AssociationSettings, Associator
from tiepoint.slam.masking.low_resolution import LowResFrame

BODY_M = 0.4
BODY_SHARE = 0.3  # Of its size: a small object is thin too.
MARGIN = 0.1
MOST_MISSES = 2  # Runs of the detector.
LONGEST_DELAY_S = 2.0  # Of a detector that runs in a thread.
# Optical flow has moved the boxes already, so only its error and the detector's are left to allow for.
CARRIED = AssociationSettings(start_score=1e-6, box_spread=0.12)


@dataclass(frozen=True)
class Sighting:
    """The movable objects that the detector found in the frame at `time_s`, which may be an earlier one."""

    detections: Detections
    time_s: float


@dataclass
class CarriedObject:
    """A box (x0, y0, x1, y1), and the indices of its own pixels or corners in the last frame."""

    label: str
    score: float
    box: np.ndarray
    pixels: np.ndarray = field(default_factory=lambda: np.empty(0, int))
    depth_m: float | None = None
    misses: int = 0
    still_s: float = 0
    """For how long it has been seen to stand still. Negative while its last motion is remembered."""
    unfollowed_s: float = 0
    growth: float = 1
    """Of its box, since it was last detected."""
    trail: deque[tuple[float, np.ndarray]] = field(default_factory=deque)

    def box_at(self, time_s: float) -> np.ndarray:
        return next((box for at_s, box in self.trail if at_s >= time_s), self.box)


class Objects:
    def __init__(self) -> None:
        self.tracked: list[CarriedObject] = []

    def carry(self, came_from: np.ndarray, grid: np.ndarray) -> None:
        """Move each box with its pixels. `came_from` (H, W, 2) is where each pixel was a frame ago."""
        steps = (grid - came_from).reshape(-1, 2)
        for each in self.tracked:
            if len(each.pixels):
                each.box = each.box + np.tile(np.median(steps[each.pixels[::7]], axis=0), 2)

    def update(self, time_s: float, sighting: Sighting | None) -> None:
        """Call for each frame, once the boxes have been carried into it."""
        if sighting:
            self._take(sighting)
        for each in self.tracked:
            each.trail.append((time_s, each.box))
            while each.trail[0][0] < time_s - LONGEST_DELAY_S:
                each.trail.popleft()

    def _take(self, sighting: Sighting) -> None:
        """A new box takes over from the old one that it matches. Others outlive a few missed detections."""
        found = sighting.detections
        fresh = [CarriedObject(*each) for each in zip(found.labels, found.scores, found.boxes, strict=True)]
        then = np.reshape([each.box_at(sighting.time_s) for each in self.tracked], (-1, 4))
        associator = Associator(CARRIED)
        for boxes in (then, found.boxes):  # A detector may call one object a car and then a truck.
            rows = associator.step(
                0, Detections(boxes, np.ones(len(boxes)), np.full(len(boxes), "movable"))
            ).rows
        missed = []
        for old, old_box, row in zip(self.tracked, then, rows, strict=False):
            if row != MISSED:
                fresh[row].still_s = old.still_s
                fresh[row].box = fresh[row].box + old.box - old_box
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
