"""Tracking by detection: give a detector's boxes identities, by their motion and their colours."""

from collections.abc import Collection
from dataclasses import dataclass, field, replace

import numpy as np

from tiepoint.core.detections import Detections
from tiepoint.core.frame import Frame
from tiepoint.core.pixels import inside
from tiepoint.core.turn import to_middle
from tiepoint.detectors.association import MISSED, AssociationSettings, Associator
from tiepoint.detectors.coco import coco_name
from tiepoint.tracking.boxes import (
    box_around,
    centre_of,
    from_corners,
    moved,
    overlaps,
    to_corners,
    visible_part,
)
from tiepoint.tracking.flow import Carrier
from tiepoint.tracking.looks import describe
from tiepoint.tracking.motion import CameraMotion
from tiepoint.tracking.tracklets import UNKNOWN, Tracklet

LEAST_DETECTIONS = 3
LEAST_RARE_DETECTIONS = 2
SAME_OBJECT = 0.5  # The overlap at which a detection is a target that was given, or votes on a track's class.
WITHIN = 0.8  # The share of a box that lies in another, if it is a part of that.
MOST_UNSEEN_LOOKS = 1
LEAST_SURVIVAL = 0.5
STEADY = AssociationSettings(acceleration_spread=1.5)
# A rare look finds a bird with its wings in another position, so its box may be half or twice as high.
RARE = AssociationSettings(box_spread=0.2, trial_hits=1)


@dataclass(eq=False)
class _Object:
    tracklet: Tracklet = field(default_factory=Tracklet)
    box: np.ndarray = field(default_factory=lambda: np.zeros(4))
    velocity: np.ndarray = field(default_factory=lambda: np.zeros(2))
    size: np.ndarray = field(default_factory=lambda: np.zeros(2))
    score: float = 0.0
    detections: int = 0
    detected_frame: int = 0
    unseen_looks: int = 0
    is_confirmed: bool = False
    carrier: Carrier | None = None


class ObjectFinder:
    """Follows the `classes` (none for all) in the frames' detections. `others` are the labels passed over.

    If detections `are_rare`, optical flow carries the objects through the frames that have none.
    """

    def __init__(
        self, classes: Collection[str], start_score: float, are_rare: bool, turn_px: int | None
    ) -> None:
        self.others: set[str] = set()
        self._classes = classes
        self._start_score = start_score
        self._are_rare = are_rare
        self._associator = Associator(
            (RARE if are_rare else STEADY).changed(start_score=start_score), turn_px
        )
        self._objects: dict[int, _Object] = {}
        self._is_first_frame = True

    @property
    def is_following(self) -> bool:
        return bool(self._objects)

    @property
    def is_unsure(self) -> bool:
        """Whether an object that the last look found is still on trial, or has slipped from the flow."""
        return any(
            not (each.unseen_looks or (each.is_confirmed and each.carrier)) for each in self._objects.values()
        )

    def step(
        self, frame: Frame, found: Detections | None, number: int, motion: CameraMotion, taken: np.ndarray
    ) -> list[tuple[Tracklet, np.ndarray]]:
        """The live tracklets that are sure enough to report, each with its box now."""
        carried = self._carried(frame.image, motion)
        candidates = carried if found is None else self._candidates(found, motion.turn_px, taken)
        looks = None if found is None else describe(frame.image, from_corners(candidates.boxes.astype(float)))
        live = self._associator.step(
            frame.time_s, candidates, motion.new_from_old, looks=None if self._are_rare else looks
        )
        self._objects = {key: self._objects.get(key) or _Object() for key in live.ids.tolist()}
        boxes = visible_part(from_corners(live.boxes), frame.image)
        for each, row, box, velocity in zip(
            self._objects.values(), live.rows, boxes, live.velocities, strict=True
        ):
            each.box, each.velocity = box, velocity
            if found is not None and looks is not None:
                each.unseen_looks = each.unseen_looks + 1 if row == MISSED else 0
                if row != MISSED:
                    each.detected_frame = number
                    self._count(each, candidates[np.array([row])], found, frame.image, motion.turn_px)
            if row != MISSED:
                each.tracklet.add(number, box, each.score, None if looks is None else looks[row])
            if each.carrier and each.unseen_looks > MOST_UNSEEN_LOOKS:
                each.carrier = None
                each.tracklet.forget_after(each.detected_frame)
        self._is_first_frame = False
        return [
            (each.tracklet, each.box)
            for each in self._objects.values()
            if each.is_confirmed and not each.tracklet.is_clutter
        ]

    def _is_wanted(self, label: str) -> bool:
        return not self._classes or coco_name(label) in self._classes

    def _candidates(self, found: Detections, turn_px: int | None, taken: np.ndarray) -> Detections:
        """One unlabelled box for each object. One of another class can only continue a track."""
        boxes = from_corners(found.boxes.astype(float))
        boxes = moved(boxes, to_middle(centre_of(boxes)[:, 0], turn_px))
        is_wanted = np.array([self._is_wanted(label) for label in found.labels], bool)
        self.others.update(found.labels[~is_wanted & (found.scores >= self._start_score)])
        followed = np.reshape([each.box for each in self._objects.values()], (-1, 4))
        is_followed, is_given = (
            overlaps(boxes[:, None], known).max(axis=1, initial=0) > SAME_OBJECT
            for known in (followed, taken)
        )
        is_kept = (is_wanted | is_followed) & ~is_given & (boxes[:, 2:] > 0).all(axis=1)
        objects = self._doubted(replace(found, boxes=to_corners(boxes)), ~is_wanted)[is_kept]
        objects = self._without_parts(objects.distinct(by_label=True, groups=False).distinct())
        if self._are_rare:  # A box round two birds that are followed already is no third.
            is_group = inside(centre_of(followed), objects.boxes).sum(axis=0) > 1
            objects = self._doubted(objects, is_group)
        return replace(objects, labels=np.full(len(objects), UNKNOWN))

    def _without_parts(self, objects: Detections) -> Detections:
        """Of boxes in order of score. One inside a surer one of its class may be a part, and starts none."""
        low = np.maximum(objects.boxes[:, None, :2], objects.boxes[:, :2])
        high = np.minimum(objects.boxes[:, None, 2:], objects.boxes[:, 2:])
        areas = (objects.boxes[:, 2:] - objects.boxes[:, :2]).prod(axis=1)
        lies_in = (high - low).clip(0).prod(axis=2) > WITHIN * areas[:, None]
        is_part = np.tril(lies_in & (objects.labels == objects.labels[:, None]), -1).any(axis=1)
        return self._doubted(objects, is_part)

    def _doubted(self, found: Detections, which: np.ndarray) -> Detections:
        """With scores that can continue a track, but not start one."""
        return replace(found, scores=np.where(which, found.scores * self._start_score / 2, found.scores))

    def _count(
        self, each: _Object, own: Detections, found: Detections, image: np.ndarray, turn_px: int | None
    ) -> None:
        """Every class that the detector gives the object's box gets its score as votes, in percent."""
        box = from_corners(own.boxes[0].astype(float))
        boxes = from_corners(found.boxes.astype(float))
        voters = found[overlaps(moved(boxes, to_middle(centre_of(boxes)[:, 0], turn_px)), box) > SAME_OBJECT]
        for label in dict.fromkeys(voters.labels):
            each.tracklet.votes[label] += round(100 * voters.scores[voters.labels == label].max())
        each.size = box[2:]
        each.score = float(own.scores[0])
        each.detections += each.score >= self._start_score
        each.tracklet.is_clutter = not self._is_wanted(each.tracklet.label)
        least = LEAST_RARE_DETECTIONS if self._are_rare else LEAST_DETECTIONS
        each.is_confirmed |= self._is_first_frame or each.detections >= least
        if self._are_rare:
            each.carrier = Carrier(image, box)

    def _carried(self, image: np.ndarray, motion: CameraMotion) -> Detections:
        """As detections with no score, which can only continue tracks. Wings fake growth, so sizes stay."""
        boxes = []
        for each in self._objects.values():
            if each.carrier and not each.carrier.step(
                image, motion.ahead(centre_of(each.carrier.box), each.velocity)
            ):
                each.carrier = None
            if each.carrier:
                box = box_around(centre_of(each.carrier.box), each.size)
                if each.carrier.survival < LEAST_SURVIVAL:
                    each.carrier = Carrier(image, box)
                each.carrier.shift(float(to_middle(centre_of(each.carrier.box)[0], motion.turn_px)))
                boxes.append(box_around(centre_of(each.carrier.box), each.size))
        corners = to_corners(np.reshape(boxes, (-1, 4)))
        return Detections(corners, np.zeros(len(boxes)), np.full(len(boxes), UNKNOWN))
