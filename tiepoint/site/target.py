"""A target on the floor: an extended Kalman filter on its place, height and velocity, which boxes correct."""

from collections import deque
from dataclasses import dataclass, field

import numpy as np

from tiepoint.detectors.association import GATE
from tiepoint.site.bodies import BOTTOM, HIDDEN_FEET_COST, TOP, Outlines, build_of, expected_outlines
from tiepoint.site.placement import Placement

BODY = np.s_[:3]
PLACE = np.s_[:2]
VELOCITY = np.s_[3:]
MISPLACED_M = 0.15  # How far two cameras' floors and clocks may put one person apart.
UNEVEN_M = 0.06  # How far the ground may be over or under the marks' plane.
STOOPING_M = 0.01  # How much a height may change in a second.
TURNING = 0.3  # How much a velocity may change in a second, as a share of the class's usual speed.
PLACES_KEPT = 30


@dataclass(eq=False)
class FloorTarget:
    """`state` is x, y, height and the velocity, in metres. `number` is 0 while it is on trial."""

    label: str
    state: np.ndarray
    covariance: np.ndarray
    born_s: float
    seen_s: float
    seen_at: np.ndarray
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

    def predict(self, step_s: float) -> None:
        motion = np.eye(5)
        motion[PLACE, VELOCITY] = step_s * np.eye(2)
        noise = np.zeros((5, 5))
        turning = (TURNING * build_of(self.label).speed_m_s) ** 2 * np.eye(2)
        noise[PLACE, PLACE] = turning * step_s**3 / 3
        noise[PLACE, VELOCITY] = noise[VELOCITY, PLACE] = turning * step_s**2 / 2
        noise[VELOCITY, VELOCITY] = turning * step_s
        noise[2, 2] = STOOPING_M**2 * step_s
        self.state = motion @ self.state
        self.covariance = motion @ self.covariance @ motion.T + noise
        self.rows = {}

    def unlikeness(self, other: "FloorTarget") -> float:
        """From 0 for the same colours. It goes by the cameras that have seen both, if any has."""
        shared = self.looks.keys() & other.looks.keys()
        pairs = [
            (self.looks[a], other.looks[b]) for a in self.looks for b in other.looks if a == b or not shared
        ]
        return min(1 - float(a @ b / max(np.linalg.norm(a) * np.linalg.norm(b), 1e-9)) for a, b in pairs)


class OutlineFit:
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
