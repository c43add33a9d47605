"""One identity and one position for each target, whichever cameras see it.

Each camera's associator follows boxes in its own pixels. On the floor, each target is an extended Kalman
filter on its place, height and velocity, which every camera's boxes correct. A box goes to the target that
its geometry, its colours and its own camera's track speak for.
"""

from collections import deque
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field
from itertools import combinations

import numpy as np

from tiepoint.core.detections import Detections
from tiepoint.detectors.association import cheapest_pairs
from tiepoint.site.bodies import (
    BOTTOM,
    HIDDEN_FEET_COST,
    TOP,
    Outlines,
    build_of,
    expected_outlines,
    first_body,
)
from tiepoint.site.placement import Placement

BODY = np.s_[:3]
PLACE = np.s_[:2]
VELOCITY = np.s_[3:]
# Costs are twice a negative log likelihood.
GATE = 18.5  # The squared Mahalanobis distance that holds 99.9% of true pairs, in four dimensions.
NEW_TARGET_COST = 18.0
LOOK_WEIGHT = 45.0
OTHER_VIEW_LOOK_WEIGHT = 15.0  # Another camera sees other colours, and the other side of a coat.
USUAL_UNLIKENESS = 0.25
SAME_TRACK_BONUS = 4.0
LOOK_MEMORY = 20  # Looks.
MISPLACED_M = 0.15  # How far two cameras' floors and clocks may put one person apart.
UNEVEN_M = 0.06  # How far the ground may be over or under the marks' plane.
STOOPING_M = 0.01  # How much a height may change in a second.
TURNING = 0.3  # How much a velocity may change in a second, as a share of the class's usual speed.
TRIAL_HITS = 3
TRIAL_S = 0.25
PLACES_KEPT = 30
STILL_SURENESS = 0.4  # Of the way from the start score to 1, for one who never moved: a bollard scores less.
MOVED_SHARE = 0.25  # Of its box's height.
SHOWN_S = 0.6
KEPT_S = 5.0
TWIN_M = 1.0
TWIN_S = 0.7


@dataclass(frozen=True, eq=False)
class CameraSight:
    """What one camera saw. `looks` (N, D) are unit vectors, and `tracks` (N,) its own ids, or 0."""

    placement: Placement
    detections: Detections
    looks: np.ndarray
    tracks: np.ndarray


@dataclass(eq=False)
class FloorTarget:
    """`state` is x, y, height and the velocity, in metres. `number` is 0 while it is on trial."""

    label: str
    state: np.ndarray
    covariance: np.ndarray
    born_s: float
    seen_s: float
    number: int = 0
    hits: int = 0
    has_moved: bool = False
    first_boxes: dict[str, np.ndarray] = field(default_factory=dict)
    scores: dict[str, float] = field(default_factory=dict)
    """A running mean of its detections' scores in each camera."""
    looks: dict[str, np.ndarray] = field(default_factory=dict)
    tracks: dict[str, int] = field(default_factory=dict)
    rows: dict[str, int] = field(default_factory=dict)
    """Its detection in each camera that saw it in the last step."""
    places: deque[tuple[float, np.ndarray]] = field(default_factory=lambda: deque(maxlen=PLACES_KEPT))
    """Its latest times and places, from before it had a number too. The caller takes them."""


class FloorTracker:
    def __init__(self, numbers: Iterator[int], start_score: float) -> None:
        self._numbers = numbers
        self._start_score = start_score
        self._still_score = start_score + STILL_SURENESS * (1 - start_score)
        self._targets: list[FloorTarget] = []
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
            _predict(target, step_s)
        for name, sighting in sightings.items():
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
            fit = _Fit(targets, outlines, sighting.placement)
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
        target = FloorTarget(label, np.append(found[0], [0, 0]), covariance, self._time_s, self._time_s)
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
        for target in self._targets:
            if target.rows:
                target.places.append((self._time_s, target.state[PLACE]))
            if not target.number:
                is_real = target.has_moved or max(target.scores.values()) >= self._still_score
                if is_real and target.hits >= TRIAL_HITS and self._time_s - target.born_s >= TRIAL_S:
                    target.number = next(self._numbers)
        self._targets = [
            each
            for each in self._targets
            if self._time_s - each.seen_s <= max(KEPT_S if each.number else TRIAL_S, 2.5 * interval_s)
        ]


class _Fit:
    """Every target against every outline, with its feet and without. `costs` is (T, N)."""

    def __init__(self, targets: list[FloorTarget], outlines: Outlines, placement: Placement) -> None:
        self._targets = targets
        bodies = np.array([each.state[BODY] for each in targets])
        expected, self._jacobians = expected_outlines(bodies, placement, build_of(targets[0].label))
        self._residuals = outlines.values - expected[:, None]
        misplaced = np.diag([MISPLACED_M, MISPLACED_M, 0.05]) ** 2
        spreads = np.array([each.covariance[BODY, BODY] for each in targets]) + misplaced
        # Far outside the picture a lens's model means nothing, and its numbers overflow.
        is_near = (np.abs(expected) < 3 * max(placement.size)).all(axis=1)
        self._jacobians[~is_near] = 0
        predicted = self._jacobians @ spreads @ self._jacobians.transpose(0, 2, 1)
        # Uneven ground lifts head and feet alike. A box's height still tells its distance.
        lift = UNEVEN_M * self._jacobians[:, [TOP], 2] * np.isin(range(4), (TOP, BOTTOM))
        predicted += lift[:, :, None] * lift[:, None]
        variances = np.array([outlines.variances, outlines.without_feet().variances])
        innovations = predicted[:, None] + variances[:, None, :, :, None] * np.eye(4)
        inverses = np.linalg.inv(innovations)
        distances = np.einsum("tni,htnij,tnj->htn", self._residuals, inverses, self._residuals)
        distances[1] += np.where(self._residuals[..., BOTTOM] < 0, HIDDEN_FEET_COST, np.inf)
        self._inverses = np.where((distances[1] < distances[0])[..., None, None], inverses[1], inverses[0])
        distance = distances.min(axis=0)
        vagueness = np.log(np.linalg.det(spreads[:, PLACE, PLACE]) / MISPLACED_M**4)
        self.costs = np.where((distance < GATE) & is_near[:, None], distance + vagueness[:, None], np.inf)

    def correct(self, row: int, column: int) -> None:
        target = self._targets[row]
        shared = target.covariance[:, BODY] @ self._jacobians[row].T
        gain = shared @ self._inverses[row, column]
        target.state = target.state + gain @ self._residuals[row, column]
        covariance = target.covariance - gain @ shared.T
        target.covariance = (covariance + covariance.T) / 2  # Rounding's asymmetry would grow.


def _predict(target: FloorTarget, step_s: float) -> None:
    motion = np.eye(5)
    motion[PLACE, VELOCITY] = step_s * np.eye(2)
    noise = np.zeros((5, 5))
    turning = (TURNING * build_of(target.label).speed_m_s) ** 2 * np.eye(2)
    noise[PLACE, PLACE] = turning * step_s**3 / 3
    noise[PLACE, VELOCITY] = noise[VELOCITY, PLACE] = turning * step_s**2 / 2
    noise[VELOCITY, VELOCITY] = turning * step_s
    noise[2, 2] = STOOPING_M**2 * step_s
    target.state = motion @ target.state
    target.covariance = motion @ target.covariance @ motion.T + noise
    target.rows = {}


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
