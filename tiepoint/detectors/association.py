"""Give boxes identities over time.

Each track is a constant-velocity Kalman filter on its box's centre and size. Detections go to tracks one to
one, by likelihood: the sure ones first, and then the doubtful ones, as in ByteTrack (Zhang and others, 2022).
"""

from dataclasses import dataclass

import numpy as np
from pydantic import PositiveFloat, PositiveInt

from tiepoint.core.clock import FrameClock
from tiepoint.core.detections import Detections
from tiepoint.core.settings import Settings, Share
from tiepoint.core.turn import across_cut

MISSED = -1
GATE = 18.5  # The squared Mahalanobis distance that holds 99.9% of true pairs, in four dimensions.
LOOK_WEIGHT = 45.0  # The cost of a wholly different look, in the same unit.
LOOK_RATE = 0.1
LEAST_PATIENCE = 3.5  # In usual intervals between frames, so that slow footage survives two misses.


class AssociationSettings(Settings):
    """Spreads are standard deviations, as shares of a box's size."""

    start_score: Share = 0.5
    """A detection under this score can continue a track, but not start one."""
    patience_s: PositiveFloat = 1.0
    """A track ends after this long with no detection. In slow footage it always survives two misses."""
    trial_hits: PositiveInt = 3
    """Until it has this many detections, a track ends at its second miss in a row."""
    box_spread: PositiveFloat = 0.08
    """The detector's error."""
    speed_spread: PositiveFloat = 8.0
    """How far a new object may move in a second."""
    acceleration_spread: PositiveFloat = 1.0
    """How much its velocity changes in a second, as a random walk."""
    turn_spread: float = 0.5
    """The same, as a share of its speed: what moves fast also swerves fast."""
    least_size_px: PositiveFloat = 8.0
    """A smaller box counts as this large, since a speck moves by many times its size."""


@dataclass(frozen=True, eq=False)
class Identities:
    """Every live track after a frame, the oldest first.

    Attributes:
        ids: (T,) from 1, never used twice.
        boxes: (T, 4) filtered corners x0, y0, x1, y1; predicted where the track was missed.
        velocities: (T, 2) of the centre against the background, in pixels a second.
        rows: (T,) each track's row in this frame's detections, or `MISSED`.
        missed: (T,) steps since its last detection.
        unseen_s: (T,) the time since then.
        hits: (T,) its detections so far.
        scores: (T,) of its last detection.
        labels: (T,) its class.
    """

    ids: np.ndarray
    boxes: np.ndarray
    velocities: np.ndarray
    rows: np.ndarray
    missed: np.ndarray
    unseen_s: np.ndarray
    hits: np.ndarray
    scores: np.ndarray
    labels: np.ndarray

    def of_detections(self, count: int) -> np.ndarray:
        """(count,) the id of each detection, or 0 for a doubtful one that joined no track."""
        ids = np.zeros(count, int)
        ids[self.rows[self.rows != MISSED]] = self.ids[self.rows != MISSED]
        return ids


# For each of cx, cy, w, h: its value and rate, their variances, and their covariance.
_FILTER = [(name, float, 4) for name in ("value", "rate", "value_var", "rate_var", "covariance")]
_COUNTS = [(name, int) for name in ("id", "row", "missed", "hits")]
_TRACK = np.dtype(
    [*_FILTER, *_COUNTS, ("unseen_s", float), ("score", float), ("label", object), ("look", object)]
)


class Associator:
    """Follows detections through frames. Only boxes of one label are joined.

    With `turn_px`, the image is a full turn of that width, and tracks go on across its cut.

    Example:
        >>> associator = Associator()
        >>> for time_s, x in [(0.0, 0), (0.1, 5), (0.2, 10), (0.3, 15)]:
        ...     _ = associator.step(time_s, Detections([[x, 0, x + 40, 80]], [0.9], ["person"]))
        >>> carried = associator.step(0.6, Detections.none())
        >>> carried.ids.tolist(), carried.missed.tolist(), round(carried.boxes[0, 0])
        ([1], [1], 30)
    """

    def __init__(self, settings: AssociationSettings | None = None, turn_px: int | None = None) -> None:
        self._settings = settings or AssociationSettings()
        self._turn_px = turn_px
        self._clock = FrameClock()
        self._tracks = np.zeros(0, _TRACK)
        self._last_id = 0

    def step(
        self,
        time_s: float,
        detections: Detections,
        new_from_old: np.ndarray | None = None,
        *,
        looks: np.ndarray | None = None,
    ) -> Identities:
        """Take the detections of the frame at `time_s`. Frames that no detector saw need no step.

        `new_from_old` (2, 3) is how the camera moved the image meanwhile. `looks` (N, D) are unit vectors
        that describe each detection's appearance; give them always or never.
        """
        self._clock.step(time_s)
        self._predict(new_from_old, self._clock.elapsed_s)
        self._end_overdue()
        corners = detections.boxes.astype(float)
        measured = np.hstack([(corners[:, :2] + corners[:, 2:]) / 2, corners[:, 2:] - corners[:, :2]])
        is_sure = detections.scores >= self._settings.start_score
        self._assign(self._costs(measured, detections.labels, looks), is_sure)
        self._correct(measured, detections.scores, looks)
        unclaimed = np.setdiff1d(np.flatnonzero(is_sure), self._tracks["row"])
        self._end_failed_trials()
        self._start(unclaimed, measured, detections, looks)
        tracks = self._tracks.copy()
        centres, sizes = np.hsplit(tracks["value"], 2)
        boxes = np.hstack([centres - sizes / 2, centres + sizes / 2])
        plain = (tracks[name] for name in ("row", "missed", "unseen_s", "hits", "score", "label"))
        return Identities(tracks["id"], boxes, tracks["rate"][:, :2], *plain)

    def _scales(self, values: np.ndarray) -> np.ndarray:
        """(N, 4): the length that each of cx, cy, w, h is uncertain in proportion to."""
        sizes = values[:, 2:].clip(self._settings.least_size_px)
        return np.tile(np.sqrt(sizes * np.sqrt(sizes.prod(axis=1, keepdims=True))), 2)

    def _box_variance(self, values: np.ndarray) -> np.ndarray:
        """A size is the difference of two edges and a centre their mean, so a size errs twice as much."""
        return np.square(self._settings.box_spread * self._scales(values) * [1, 1, 2, 2])

    def _predict(self, new_from_old: np.ndarray | None, elapsed_s: float) -> None:
        tracks = self._tracks
        if new_from_old is not None:
            linear = new_from_old[:, :2]
            shift = new_from_old[:, 2]
            tracks["value"][:, :2] = tracks["value"][:, :2] @ linear.T + shift
            tracks["rate"][:, :2] = tracks["rate"][:, :2] @ linear.T
        tracks["rate"][tracks["missed"] > 0, 2:] = 0  # Unseen, a box would shrink to nothing.
        noise = np.square(self._settings.acceleration_spread * self._scales(tracks["value"]))
        noise += np.square(self._settings.turn_spread * tracks["rate"][:, :2]).sum(axis=1, keepdims=True)
        noise *= elapsed_s
        tracks["value"] += elapsed_s * tracks["rate"]
        tracks["value"][:, 2:] = tracks["value"][:, 2:].clip(1)
        tracks["value_var"] += 2 * elapsed_s * tracks["covariance"]
        tracks["value_var"] += elapsed_s**2 * (tracks["rate_var"] + noise / 3)
        tracks["covariance"] += elapsed_s * (tracks["rate_var"] + noise / 2)
        tracks["rate_var"] += noise
        tracks["unseen_s"] += elapsed_s

    def _end_overdue(self) -> None:
        """Before the assignment, so that no identity is guessed across a long gap in the footage."""
        patience_s = max(self._settings.patience_s, LEAST_PATIENCE * self._clock.usual_s)
        self._tracks = self._tracks[self._tracks["unseen_s"] <= patience_s + self._clock.usual_s / 4]

    def _costs(self, measured: np.ndarray, labels: np.ndarray, looks: np.ndarray | None) -> np.ndarray:
        """(T, N): twice the negative log likelihood of each pair, and infinity outside the gate."""
        tracks = self._tracks
        box_variance = self._box_variance(tracks["value"])
        variance = tracks["value_var"] + box_variance
        distances = np.zeros((len(tracks), len(measured)))
        for axis in range(4):
            errors = measured[:, axis] - tracks["value"][:, [axis]]
            distances += (
                np.square(errors if axis else across_cut(errors, self._turn_px)) / variance[:, [axis]]
            )
        if looks is not None and distances.size:
            distances += LOOK_WEIGHT * (1 - np.stack(list(tracks["look"])) @ looks.T)
        codes = np.unique(np.append(tracks["label"], labels).astype(str), return_inverse=True)[1]
        is_possible = (distances < GATE) & (codes[: len(tracks), None] == codes[len(tracks) :])
        vagueness = np.log(variance / box_variance)[:, :2].sum(axis=1, keepdims=True)
        return np.where(is_possible, distances + vagueness, np.inf)

    def _assign(self, costs: np.ndarray, is_sure: np.ndarray) -> None:
        """A doubtful detection goes only to a track that was just seen, whose place is well known."""
        rows = self._tracks["row"]
        rows[:] = MISSED
        for is_open, is_offered in ((True, is_sure), (self._tracks["missed"] <= 1, ~is_sure)):
            tracks = np.flatnonzero(is_open & (rows == MISSED))
            offered = np.flatnonzero(is_offered)
            chosen, partners = cheapest_pairs(costs[np.ix_(tracks, offered)], 1.5 * GATE)
            rows[tracks[chosen]] = offered[partners]

    def _correct(self, measured: np.ndarray, scores: np.ndarray, looks: np.ndarray | None) -> None:
        is_seen = self._tracks["row"] != MISSED
        seen = self._tracks[is_seen]
        variance = seen["value_var"] + self._box_variance(seen["value"])
        value_gain = seen["value_var"] / variance
        rate_gain = seen["covariance"] / variance
        innovation = measured[seen["row"]] - seen["value"]
        innovation[:, 0] = across_cut(innovation[:, 0], self._turn_px)
        seen["value"] = measured[seen["row"]] - (1 - value_gain) * innovation
        seen["rate"] += rate_gain * innovation
        seen["rate_var"] -= rate_gain * seen["covariance"]
        seen["covariance"] *= 1 - value_gain
        seen["value_var"] *= 1 - value_gain
        seen["hits"] += 1
        seen["unseen_s"] = 0
        seen["score"] = scores[seen["row"]]
        if looks is not None:
            for track in seen:
                blend = (1 - LOOK_RATE) * track["look"] + LOOK_RATE * looks[track["row"]]
                track["look"] = blend / max(np.linalg.norm(blend), 1e-9)
        self._tracks[is_seen] = seen

    def _end_failed_trials(self) -> None:
        tracks = self._tracks
        tracks["missed"] = np.where(tracks["row"] == MISSED, tracks["missed"] + 1, 0)
        self._tracks = tracks[(tracks["hits"] >= self._settings.trial_hits) | (tracks["missed"] <= 1)]

    def _start(
        self, rows: np.ndarray, measured: np.ndarray, detections: Detections, looks: np.ndarray | None
    ) -> None:
        new = np.zeros(len(rows), _TRACK)
        new["id"] = self._last_id + 1 + np.arange(len(rows))
        new["row"] = rows
        new["hits"] = 1
        new["score"] = detections.scores[rows]
        new["label"] = detections.labels[rows]
        new["value"] = measured[rows]
        new["value_var"] = self._box_variance(new["value"])
        new["rate_var"] = np.square(
            self._settings.speed_spread * self._scales(new["value"]) * [1, 1, 0.2, 0.2]
        )
        if looks is not None:
            for track in new:
                track["look"] = looks[track["row"]]
        self._last_id += len(rows)
        self._tracks = np.append(self._tracks, new)


def cheapest_pairs(costs: np.ndarray, unpaired_cost: float) -> tuple[np.ndarray, np.ndarray]:
    """The rows and columns of the best one-to-one pairs. A pair is made only if it beats staying apart."""
    if not costs.size:  # A single frame need not wait for SciPy to load.
        return np.empty(0, int), np.empty(0, int)
    from scipy.optimize import linear_sum_assignment

    rows, columns = linear_sum_assignment(np.minimum(costs, unpaired_cost))
    is_worthwhile = costs[rows, columns] < unpaired_cost
    return rows[is_worthwhile], columns[is_worthwhile]
