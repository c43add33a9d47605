"""One identity and one position for each target, whichever cameras see it.

Each camera's associator follows boxes in its own pixels. A box then goes to the target on the floor that its
geometry, its colours and its own camera's track speak for. One who was hidden for long is known by colours.
"""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from itertools import combinations

import numpy as np

from tiepoint.core.detections import Detections
from tiepoint.detectors.association import cheapest_pairs
from tiepoint.site.bodies import (
    Outlines,
    build_of,
    first_body,
)
from tiepoint.site.placement import Placement
from tiepoint.site.target import BODY, MISPLACED_M, PLACE, VELOCITY, FloorTarget, OutlineFit

# Costs are twice a negative log likelihood.
NEW_TARGET_COST = 18.0
LOOK_WEIGHT = 45.0
OTHER_VIEW_LOOK_WEIGHT = 15.0  # Another camera sees other colours, and the other side of a coat.
USUAL_UNLIKENESS = 0.25
SAME_TRACK_BONUS = 4.0
LOOK_MEMORY = 20  # Looks.
TRIAL_HITS = 3
TRIAL_S = 0.25
STILL_SURENESS = 0.4  # Of the way from the start score to 1, for one who never moved: a bollard scores less.
MOVED_SHARE = 0.25  # Of its box's height.
SHOWN_S = 0.6
KEPT_S = 5.0
RECALLED_S = 30.0  # How long one who vanished on the site may still be known again by their colours.
RECALL_UNLIKENESS = 0.15
HEADING_S = 4.0
HURRY = 1.5  # Times the usual speed.
TWIN_M = 1.0
TWIN_S = 0.7


@dataclass(frozen=True, eq=False)
class CameraSight:
    """What one camera saw. `looks` (N, D) are unit vectors, and `tracks` (N,) its own ids, or 0."""

    placement: Placement
    detections: Detections
    looks: np.ndarray
    tracks: np.ndarray


class FloorTracker:
    def __init__(self, numbers: Iterator[int], start_score: float) -> None:
        self._numbers = numbers
        self._start_score = start_score
        self._still_score = start_score + STILL_SURENESS * (1 - start_score)
        self._targets: list[FloorTarget] = []
        self._placements: dict[str, Placement] = {}
        self._lost: list[FloorTarget] = []
        self._together_s: dict[tuple[FloorTarget, FloorTarget], float] = {}
        self._time_s = self._recent_s = 0.0

    def step(
        self, time_s: float, sightings: Mapping[str, CameraSight], interval_s: float
    ) -> list[FloorTarget]:
        """The targets that are sure, and were seen lately. Each camera is looked at every `interval_s`."""
        step_s = max(time_s - self._time_s, 0)
        self._time_s = time_s
        self._recent_s = time_s - max(SHOWN_S, 1.5 * interval_s)
        for target in self._targets:
            target.predict(step_s)
        for name, sighting in sightings.items():
            self._placements[name] = sighting.placement
            for label in dict.fromkeys(sighting.detections.labels):
                self._take(name, sighting, label)
        self._join_twins(step_s, interval_s)
        self._confirm_and_end(interval_s)
        return [each for each in self._targets if each.number and each.seen_s >= self._recent_s]

    def _take(self, name: str, sighting: CameraSight, label: str) -> None:
        """Sure detections choose first. Doubtful ones only continue targets that were just seen."""
        rows = np.flatnonzero(sighting.detections.labels == label)
        is_sure = sighting.detections.scores[rows] >= self._start_score
        outlines = Outlines.of(sighting.detections.boxes[rows], sighting.placement, build_of(label))
        targets = [each for each in self._targets if each.label == label]
        is_free = np.ones(len(rows), bool)
        if targets:
            fit = OutlineFit(targets, outlines, sighting.placement)
            costs = fit.costs + _identity_costs(targets, name, sighting.looks[rows], sighting.tracks[rows])
            is_recent = np.array([each.seen_s >= self._recent_s for each in targets])
            is_sound = np.array([each.number > 0 for each in targets])
            is_waiting = np.ones(len(targets), bool)
            for may_take, is_offered in ((is_sound, is_sure), (True, is_sure), (is_recent, ~is_sure)):
                takers = np.flatnonzero(is_waiting & may_take)
                offered = np.flatnonzero(is_free & is_offered)
                chosen, partners = cheapest_pairs(costs[np.ix_(takers, offered)], NEW_TARGET_COST)
                for taker, found in zip(takers[chosen], offered[partners], strict=True):
                    fit.correct(taker, found)
                    self._note(targets[taker], name, sighting, rows[found])
                    is_waiting[taker] = is_free[found] = False
        for found in np.flatnonzero(is_free & is_sure).tolist():
            if target := self._start(label, outlines, found, sighting.placement):
                self._note(target, name, sighting, rows[found])

    def _start(self, label: str, outlines: Outlines, row: int, placement: Placement) -> FloorTarget | None:
        build = build_of(label)
        found = first_body(outlines.values[row], outlines.variances[row], placement, build)
        if found is None:
            return None
        covariance = np.diag([MISPLACED_M, MISPLACED_M, 0, build.speed_m_s, build.speed_m_s]) ** 2
        covariance[BODY, BODY] += found[1]
        state = np.append(found[0], [0, 0])
        target = FloorTarget(label, state, covariance, self._time_s, self._time_s, state[PLACE])
        self._targets.append(target)
        return target

    def _note(self, target: FloorTarget, name: str, sighting: CameraSight, row: int) -> None:
        target.seen_s = self._time_s
        box, score = sighting.detections.boxes[row], float(sighting.detections.scores[row])
        target.hits += score >= self._start_score
        target.scores[name] = 0.7 * target.scores.get(name, self._start_score) + 0.3 * score
        # Both of two opposite edges must shift: a box also changes as the detector sees more or less.
        shift_px = np.abs(box - target.first_boxes.setdefault(name, box)).reshape(2, 2).min(axis=0).max()
        target.has_moved |= bool(shift_px > MOVED_SHARE * (box[3] - box[1]))
        target.rows[name] = row
        target.tracks[name] = sighting.tracks[row]
        # A sum that fades: the first looks count alike, and later the latest count most.
        target.looks[name] = target.looks.get(name, 0) * (1 - 1 / LOOK_MEMORY) + sighting.looks[row]

    def _join_twins(self, step_s: float, interval_s: float) -> None:
        """Two that stay together, each seen only by cameras that miss the other, are one."""
        together_s = {}
        for older, newer in combinations(self._targets, 2):
            apart_m = np.hypot(*(older.state[PLACE] - newer.state[PLACE]))
            if apart_m < TWIN_M and older.label == newer.label:
                so_far_s = self._together_s.get((older, newer), 0)
                if older.rows.keys() & newer.rows.keys():
                    so_far_s = -2 * TWIN_S
                elif min(older.seen_s, newer.seen_s) > self._time_s - step_s - interval_s:
                    so_far_s += step_s
                together_s[older, newer] = so_far_s
        self._together_s = together_s
        for (older, newer), so_far_s in together_s.items():
            if so_far_s >= TWIN_S and older in self._targets and newer in self._targets:
                older.number = older.number or newer.number
                older.rows |= newer.rows
                older.looks = newer.looks | older.looks
                older.tracks |= {name: newer.tracks[name] for name in newer.rows}
                self._targets.remove(newer)

    def _confirm_and_end(self, interval_s: float) -> None:
        for target in list(self._targets):
            if target.rows:
                target.seen_at = target.state[PLACE]
                target.places.append((self._time_s, target.state[PLACE]))
            if not target.number:
                is_real = target.has_moved or max(target.scores.values()) >= self._still_score
                if is_real and target.hits >= TRIAL_HITS and self._time_s - target.born_s >= TRIAL_S:
                    target.number = self._recalled(target) or next(self._numbers)
        for target in list(self._targets):
            if self._time_s - target.seen_s > max(KEPT_S if target.number else TRIAL_S, 2.5 * interval_s):
                self._targets.remove(target)
                self._lost += [target] if target.number else []
        self._lost = [each for each in self._lost if self._time_s - each.seen_s < RECALLED_S]

    def _is_on_site(self, target: FloorTarget) -> bool:
        """Whether it was heading for ground that a camera covers, and so is hidden and has not left."""
        ahead = (target.seen_at + HEADING_S * target.state[VELOCITY])[None]
        return any(placement.seen(ahead)[1][0] for placement in self._placements.values())

    def _recalled(self, new: FloorTarget) -> int:
        """The number of one who vanished on the site, within reach, and looks the same; or else 0."""
        speed_m_s = HURRY * build_of(new.label).speed_m_s
        candidates = [
            old
            for old in (*self._lost, *self._targets)
            if old.number and old.label == new.label and old.seen_s < new.born_s
            if np.hypot(*(old.seen_at - new.places[0][1])) < TWIN_M + speed_m_s * (new.born_s - old.seen_s)
            if old.unlikeness(new) < RECALL_UNLIKENESS and self._is_on_site(old)
        ]
        if not candidates:
            return 0
        old = min(candidates, key=new.unlikeness)
        (self._lost if old in self._lost else self._targets).remove(old)
        new.looks = old.looks | {name: look + old.looks.get(name, 0) for name, look in new.looks.items()}
        return old.number


def _identity_costs(
    targets: list[FloorTarget], name: str, looks: np.ndarray, tracks: np.ndarray
) -> np.ndarray:
    """(T, N): what colours and the camera's own tracks say against each pair."""
    costs = np.zeros((len(targets), len(looks)))
    for own, target in zip(costs, targets, strict=True):
        is_known = name in target.looks
        known = target.looks[name] if is_known else sum(target.looks.values())
        unlikeness = 1 - looks @ known / max(float(np.linalg.norm(known)), 1e-9)
        own += (LOOK_WEIGHT if is_known else OTHER_VIEW_LOOK_WEIGHT) * (unlikeness - USUAL_UNLIKENESS)
        own -= SAME_TRACK_BONUS * ((tracks > 0) & (tracks == target.tracks.get(name)))
    return costs
