"""Tracking by detection: give a detector's boxes identities, by their motion and their colours."""

from collections import Counter
from collections.abc import Collection
from dataclasses import replace

import cv2
import numpy as np

from tiepoint.core.detections import Detections
from tiepoint.core.frame import Frame
from tiepoint.core.perception import AnyDetector, Perception
from tiepoint.core.turn import to_middle
from tiepoint.detectors.association import MISSED, AssociationSettings, Associator
from tiepoint.detectors.coco import coco_name
from tiepoint.tracking.boxes import centre_of, from_corners, moved, overlaps, to_corners, visible_part
from tiepoint.tracking.motion import CameraMotion
from tiepoint.tracking.settings import FindSettings
from tiepoint.tracking.tracklets import Tracklet

LEAST_HITS = 3
SAME_OBJECT = 0.5  # The overlap at which a detection is a target that was given.
LARGE_PX = 40  # A bird of this length is the detector's, and a smaller one is a speck.
WAITS = (4, 128)  # The fewest and the most frames between a sparing detector's fruitless looks.
QUIET_FRAMES = 30
STRIPES = 4
PATCH = (24, 48)
BINS = (6, 5, 5)
RANGES = (0, 256, 98, 158, 98, 158)  # Of Lab. Most things are nearly grey, so the hues' bins are fine there.


class ObjectFinder:
    """Follows the `classes` (lower case; none for all) in each frame's detections.

    A `sparing` detector is instead called here, and only while it sees something large, or at intervals.
    `others` collects the labels that it passed over.
    """

    def __init__(self, classes: Collection[str], settings: FindSettings, sparing: AnyDetector | None) -> None:
        self._classes = {coco_name(name) for name in classes}
        self._sparing = Perception(sparing, views=1) if sparing else None
        self._start_score = settings.start_score
        self._associator: Associator | None = None
        self._tracklets: dict[int, Tracklet] = {}
        self._first: int | None = None
        self._next_look = 0
        self._wait = WAITS[1]
        self._quiet = 0
        self.others: set[str] = set()

    def step(
        self, frame: Frame, number: int, motion: CameraMotion, taken: np.ndarray
    ) -> list[tuple[Tracklet, np.ndarray]]:
        """The live tracklets that are sure enough to report, each with its box now."""
        self._first = number if self._first is None else self._first
        found = self._detect(frame, number, motion)
        boxes = from_corners(found.boxes.astype(float))
        boxes = moved(boxes, to_middle(centre_of(boxes)[:, 0], motion.turn_px))
        is_free = (overlaps(boxes[:, None], taken).max(axis=1, initial=0) < SAME_OBJECT) & (
            boxes[:, 2:] > 0
        ).all(axis=1)
        looks = describe(frame.image, boxes[is_free])
        settings = AssociationSettings(start_score=self._start_score)
        self._associator = self._associator or Associator(settings, motion.turn_px)
        live = self._associator.step(
            frame.time_s, replace(found, boxes=to_corners(boxes))[is_free], motion.new_from_old, looks=looks
        )
        self._tracklets = {
            key: self._tracklets.get(key) or Tracklet(votes=Counter([label]))
            for key, label in zip(live.ids.tolist(), live.labels, strict=True)
        }
        reported = []
        filtered = visible_part(from_corners(live.boxes), frame.image)
        for tracklet, row, box, score in zip(
            self._tracklets.values(), live.rows, filtered, live.scores, strict=True
        ):
            if row != MISSED:
                tracklet.add(number, box, score, looks[row])
            if len(tracklet.sightings) >= LEAST_HITS or tracklet.sightings[0].frame == self._first:
                reported.append((tracklet, box))
        return reported

    def _detect(self, frame: Frame, number: int, motion: CameraMotion) -> Detections:
        if self._sparing and self._is_due(number, motion):
            frame = self._sparing(replace(frame, images=[frame.image[:, : motion.turn_px]]))
        found = frame.detections[0] if frame.detections else Detections.none()
        names = [coco_name(label) for label in found.labels]
        is_wanted = np.array([not self._classes or name in self._classes for name in names], bool)
        self.others.update(found.labels[~is_wanted & (found.scores >= self._start_score)])
        if self._sparing:
            is_wanted &= (found.boxes[:, 2:] - found.boxes[:, :2]).max(axis=1) >= LARGE_PX
        return found[is_wanted].distinct(by_label=True, groups=False)

    def _is_due(self, number: int, motion: CameraMotion) -> bool:
        """Fruitless looks grow ever rarer, until something large starts to move after a quiet spell."""
        is_stirring = motion.largest_change_px() >= LARGE_PX
        if is_stirring and self._quiet >= QUIET_FRAMES:
            self._wait = WAITS[0]
            self._next_look = number
        self._quiet = 0 if is_stirring else self._quiet + 1
        if any(number - each.sightings[-1].frame <= WAITS[0] for each in self._tracklets.values()):
            self._wait = WAITS[0]
        elif number < self._next_look:
            return False
        self._next_look = number + self._wait
        self._wait = min(2 * self._wait, WAITS[1])
        return True


def describe(image: np.ndarray, boxes: np.ndarray) -> np.ndarray:
    """(N, D) unit vectors: for stripes across each box, the roots of its histogram of brightness and hue.

    A colour counts less the more of it lies to the left and right, or a walker would look like the road.
    """
    looks = np.zeros((len(boxes), STRIPES, *BINS), np.float32)
    for look, box in zip(looks, boxes, strict=True):
        width = 2 * PATCH[0]
        step = box[2:] / PATCH
        image_from_patch = np.column_stack([np.diag(step), box[:2] - [box[2] / 2, 0]])
        flags = cv2.INTER_LINEAR | cv2.WARP_INVERSE_MAP
        patch = cv2.warpAffine(image, image_from_patch, (width, PATCH[1]), None, flags, cv2.BORDER_REPLICATE)
        for stripe, pixels in enumerate(np.split(cv2.cvtColor(patch, cv2.COLOR_BGR2Lab), STRIPES)):
            pixels = pixels.clip(RANGES[::2], np.subtract(RANGES[1::2], 1)).astype(np.uint8)
            left, own, right = np.hsplit(pixels, [width // 4, 3 * width // 4])
            inner, outer = (
                cv2.calcHist([np.hstack(parts)], [0, 1, 2], None, BINS, RANGES)
                for parts in ([own], [left, right])
            )
            look[stripe] = inner**2 / (inner + 4 * outer + 1)
    looks = np.sqrt(looks.reshape(len(boxes), STRIPES * np.prod(BINS)))
    return looks / np.linalg.norm(looks, axis=1, keepdims=True).clip(1e-9)
