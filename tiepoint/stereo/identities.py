"""Follow a stereo video's objects from pair to pair: identities, missed detections, and closing speeds."""

from collections import deque
from dataclasses import dataclass, field, replace
from itertools import count

import cv2
import numpy as np

from tiepoint.core.detections import Detections
from tiepoint.core.pixels import intersection_over_union
from tiepoint.detectors.association import AssociationSettings, Associator
from tiepoint.stereo.results import StereoObjects

ASSOCIATION = AssociationSettings(speed_spread=5, acceleration_spread=3.8, turn_spread=0, patience_s=0.4)
UNTIMED_INTERVAL_S = 0.1  # Pairs with no times are followed as if they came at KITTI's rate.
VEHICLES = ("car", "truck", "bus", "train")  # A detector may call one a car and then a truck.
LOOK_PX = 6
MOST_CARRIED = 5  # Frames in a row, and fewer than it was detected in: a lone detection may be false.
TEMPLATE_PX = 28
ZOOMS = (0.85, 0.93, 1, 1.08, 1.17, 1.27)
LEAST_NCC = 0.65
SAME_OBJECT_IOU = 0.3
IN_PLACE_IOU = 0.6  # An object that is detected again where it was need not be looked for.
SPEED_WINDOW_S = 1.0
LEAST_DISTANCES = 3


@dataclass
class _Track:
    detections: int = 0
    carried: int = 0
    distances: deque[tuple[float, float, float]] = field(default_factory=deque)
    """Lately: the time, the distance and its sigma."""


class ObjectTracks:
    """For each pair, `carry` the left view's detections, measure the result, and `identify` that."""

    def __init__(self, is_timed: bool) -> None:
        self._is_timed = is_timed
        self._associator = Associator(ASSOCIATION)
        self._tracks: dict[int, _Track] = {}
        self._grey = np.empty((0, 0), np.uint8)
        self._to_carry = Detections.none()
        self._detected = 0
        self._pairs = count()

    def carry(self, grey: np.ndarray, found: Detections) -> Detections:
        """The detections, and then the last pair's objects that they lack but that can still be seen."""
        boxes = list(found.boxes)
        rows = []
        for row, old_box in enumerate(self._to_carry.boxes):
            if (intersection_over_union(old_box, found.boxes) > IN_PLACE_IOU).any():
                continue
            box = _find_again(self._grey, grey, old_box)
            if (
                box is not None
                and not (intersection_over_union(box, np.reshape(boxes, (-1, 4))) > SAME_OBJECT_IOU).any()
            ):
                boxes.append(box)
                rows.append(row)
        self._grey = grey.copy()
        self._detected = len(found)
        kept = self._to_carry[np.array(rows, int)]
        scores = np.append(found.scores, kept.scores)
        return Detections(np.reshape(boxes, (-1, 4)), scores, np.append(found.labels, kept.labels))

    def identify(self, time_s: float, objects: StereoObjects) -> StereoObjects:
        kinds = np.where(np.isin(objects.labels, VEHICLES), VEHICLES[0], objects.labels)
        looks = np.reshape([_look(self._grey, box) for box in objects.boxes], (-1, LOOK_PX**2 + 1))
        time_s = time_s if self._is_timed else UNTIMED_INTERVAL_S * next(self._pairs)
        live = self._associator.step(
            time_s, Detections(objects.boxes, np.ones(len(objects)), kinds), looks=looks
        )
        self._tracks = {number: self._tracks.get(number, _Track()) for number in live.ids.tolist()}
        numbers = live.of_detections(len(objects))
        speeds = np.full(len(objects), np.nan)
        may_carry = np.zeros(len(objects), bool)
        for row, track in enumerate(self._tracks[number] for number in numbers):
            track.detections += row < self._detected
            track.carried = 0 if row < self._detected else track.carried + 1
            may_carry[row] = track.carried < min(track.detections - 1, MOST_CARRIED)
            if self._is_timed and np.isfinite(objects.distance_m[row]):
                recent = track.distances
                recent.append((time_s, objects.distance_m[row], objects.distance_sigma_m[row]))
                while len(recent) > LEAST_DISTANCES and time_s - recent[0][0] > SPEED_WINDOW_S:
                    recent.popleft()
                speeds[row] = _closing_m_s(*np.transpose(recent))
        self._to_carry = Detections(objects.boxes, objects.scores, objects.labels)[may_carry]
        return replace(objects, tracks=numbers, closing_m_s=speeds)


def _closing_m_s(times_s: np.ndarray, distances_m: np.ndarray, sigmas_m: np.ndarray) -> float:
    """The slope of a line through the distances; NaN if one is off it, as after a jump to another object."""
    if len(np.unique(times_s)) < LEAST_DISTANCES:
        return np.nan
    times_s = times_s - times_s[-1]
    line = np.polyfit(times_s, distances_m, 1, w=1 / sigmas_m)
    return -line[0] if (np.abs(np.polyval(line, times_s) - distances_m) < 2 * sigmas_m).all() else np.nan


def _look(grey: np.ndarray, box: np.ndarray) -> np.ndarray:
    """A thumbnail as a unit vector. Its last element is constant, so that unlike looks cost only half."""
    thumbnail = _resampled(grey, (box[:2] + box[2:]) / 2, (box[2:] - box[:2]).clip(4), LOOK_PX).ravel()
    pattern = thumbnail - thumbnail.mean()
    return np.append(pattern / (np.linalg.norm(pattern) + 1), 1) / np.sqrt(2)


def _find_again(old: np.ndarray, new: np.ndarray, box: np.ndarray) -> np.ndarray | None:
    """Where a box's pixels went, by NCC at a few sizes, within its own size of where it was."""
    size = (box[2:] - box[:2]).clip(4)
    centre = (box[:2] + box[2:]) / 2
    template = _resampled(old, centre, size, TEMPLATE_PX)
    if template.std() < 2:
        return None
    best_ncc = LEAST_NCC
    best_box = None
    for zoom in ZOOMS:
        around = _resampled(new, centre, 3 * zoom * size, 3 * TEMPLATE_PX)
        _, ncc, _, corner = cv2.minMaxLoc(cv2.matchTemplate(around, template, cv2.TM_CCOEFF_NORMED))
        there = centre + (np.array(corner) / TEMPLATE_PX - 1) * zoom * size
        if ncc > best_ncc and ((there > 0) & (there < new.shape[::-1])).all():
            best_ncc = ncc
            best_box = np.append(there - zoom * size / 2, there + zoom * size / 2)
    return best_box if best_box is None else best_box.clip(-0.5, np.tile(new.shape[::-1], 2) - 0.5)


def _resampled(grey: np.ndarray, centre: np.ndarray, size: np.ndarray, side: int) -> np.ndarray:
    patch = cv2.getRectSubPix(grey, np.rint(size).astype(int).tolist(), centre.tolist())
    return cv2.resize(patch, (side, side), interpolation=cv2.INTER_AREA)
