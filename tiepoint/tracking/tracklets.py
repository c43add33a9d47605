"""What was seen of one found target, and how such fragments are joined and filled with hindsight."""

from collections import Counter, deque
from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import NamedTuple, Self

import numpy as np

from tiepoint.core.turn import across_cut
from tiepoint.tracking.boxes import box_around, centre_of
from tiepoint.tracking.history import History
from tiepoint.tracking.results import Paths

BIRD = "bird"
UNKNOWN = "unknown"
MOST_KEPT = 600  # Sightings of a tracklet that is not kept for hindsight.
LEAST_SURE_SHARE = 0.4
LONGEST_JOIN_S = 2.0
LONGEST_FILL_S = 1.0
LEAST_FILL = 3  # Frames that are filled however slow the footage.
END_S = 0.5  # A fragment's end is described by its boxes of this long, and by three at least.
WANDER = 1.2  # How far a hidden target strays from its course in a second, in its own sizes.
SPEED_DOUBT = 0.4
LOOK_COST = 12.0
MOST_COST = 8.0
CLEAR_MARGIN = 1.0  # A join that another comes this close to is left open.


class SeenBox(NamedTuple):
    frame: int
    box: np.ndarray
    score: float


@dataclass(eq=False)
class Tracklet:
    """`target` is its public id, once it has earned one. `look` sums its detections' unit descriptors.

    `votes` weigh the evidence for each class. One that turns out to be clutter is left out of the result.
    """

    target: int | None = None
    sightings: deque[SeenBox] = field(default_factory=lambda: deque(maxlen=MOST_KEPT))
    votes: Counter[str] = field(default_factory=Counter)
    look: np.ndarray | None = None
    is_clutter: bool = False

    @property
    def label(self) -> str:
        return voted(self.votes)

    def add(self, frame: int, box: np.ndarray, score: float, look: np.ndarray | None = None) -> None:
        self.sightings.append(SeenBox(frame, box, score))
        if look is not None:
            self.look = look if self.look is None else self.look + look

    def forget_after(self, frame: int) -> None:
        while len(self.sightings) > 1 and self.sightings[-1].frame > frame:
            self.sightings.pop()

    def keep_all(self) -> None:
        self.sightings = deque(self.sightings)


def voted(votes: Counter[str]) -> str:
    return max(votes, key=votes.__getitem__, default=UNKNOWN)


@dataclass(frozen=True, eq=False)
class Fragment:
    """A tracklet, or several joined, in the completed frames."""

    target: int
    frames: np.ndarray
    boxes: np.ndarray
    scores: np.ndarray
    votes: Counter[str]
    look: np.ndarray | None

    @classmethod
    def of(cls, tracklet: Tracklet, last_frame: int) -> Self | None:
        seen = [each for each in tracklet.sightings if each.frame <= last_frame]
        if not seen or tracklet.target is None:
            return None
        frames, boxes, scores = map(np.array, zip(*seen, strict=True))
        return cls(tracklet.target, frames, boxes, scores, tracklet.votes, tracklet.look)

    @classmethod
    def joined(cls, chain: Sequence[Self]) -> Self:
        return cls(
            min(each.target for each in chain),
            np.concatenate([each.frames for each in chain]),
            np.vstack([each.boxes for each in chain]),
            np.concatenate([each.scores for each in chain]),
            sum((each.votes for each in chain), Counter()),
            chain[0].look,
        )


def join_fragments(fragments: Sequence[Fragment], history: History) -> list[Fragment]:
    """Fragments are one target where each starts where the last was heading, and looks like it."""
    fragments = sorted(fragments, key=lambda each: each.frames[0])
    heads, tails = (
        np.array([_end(each, order, history) for each in fragments]).reshape(-1, 6) for order in (1, -1)
    )
    offers: list[tuple[float, int, int]] = []
    for earlier, tail in enumerate(tails):
        first, stop = np.searchsorted(heads[:, 0], tail[0] + np.array([0, LONGEST_JOIN_S]), "right")
        costs = _motion_costs(tail, heads[first:stop], history.turn_px)
        for later in (first + np.flatnonzero(costs < MOST_COST)).tolist():
            cost = costs[later - first] + _look_cost(fragments[earlier], fragments[later])
            offers += [(cost, earlier, later)] if cost < MOST_COST else []
    following = _clear_choices(sorted(offers), heads[:, 0], tails[:, 0])
    chains = []
    for number in sorted(set(range(len(fragments))) - set(following.values())):
        chains.append([fragments[number]])
        while number in following:
            number = following[number]
            chains[-1].append(fragments[number])
    return [Fragment.joined(chain) for chain in chains]


def _end(fragment: Fragment, order: int, history: History) -> list[float]:
    """The time, place (2), velocity (2) and size at its start, or with an `order` of -1 at its end."""
    times_s = history.times_of(fragment.frames[::order])
    count = max((np.abs(times_s - times_s[0]) < END_S).sum(), 3)
    boxes = fragment.boxes[::order][:count]
    xy = history.to_first(fragment.frames[::order][:count], centre_of(boxes))
    lags_s = times_s[:count] - times_s[:count].mean()
    velocity = lags_s @ xy / max(lags_s @ lags_s, 1e-9)
    size = np.sqrt(boxes[:, 2:].prod(axis=1)).mean()
    return [times_s[0], *(xy.mean(axis=0) + lags_s[0] * velocity), *velocity, size]


def _motion_costs(tail: np.ndarray, heads: np.ndarray, turn_px: int | None) -> np.ndarray:
    """Squared errors in standard deviations: of each end's course to the other, and of the size."""
    gaps_s = heads[:, :1] - tail[0]
    shifts = heads[:, 1:3] - tail[1:3]
    shifts[:, 0] = across_cut(shifts[:, 0], turn_px)
    sizes = np.sqrt(heads[:, 5] * tail[5])
    speeds = (np.linalg.norm(heads[:, 3:5], axis=1) + np.linalg.norm(tail[3:5])) / 2
    spread = 0.25 * sizes + gaps_s[:, 0] * (WANDER * sizes + SPEED_DOUBT * speeds) / 2
    errors = sum(np.square(shifts - gaps_s * velocity).sum(axis=1) for velocity in (tail[3:5], heads[:, 3:5]))
    vagueness = np.log(spread / (0.25 * sizes))
    return errors / (2 * spread**2) + vagueness + np.square(np.log(heads[:, 5] / tail[5]) / 0.3)


def _look_cost(first: Fragment, second: Fragment) -> float:
    labels = {voted(first.votes), voted(second.votes)}
    if len(labels - {UNKNOWN}) > 1:
        return np.inf
    if first.look is None or second.look is None:
        return 0.0
    lengths = np.linalg.norm(first.look) * np.linalg.norm(second.look)
    return LOOK_COST * float(1 - first.look @ second.look / max(lengths, 1e-9))


def _clear_choices(
    offers: list[tuple[float, int, int]], starts: np.ndarray, ends: np.ndarray
) -> dict[int, int]:
    """The cheapest joins first, one to one. Only fragments that lived at the same time are rivals."""
    by_earlier: dict[int, list[tuple[float, int]]] = {}
    by_later: dict[int, list[tuple[float, int]]] = {}
    for cost, earlier, later in offers:
        by_earlier.setdefault(earlier, []).append((cost, later))
        by_later.setdefault(later, []).append((cost, earlier))
    following: dict[int, int] = {}
    taken: set[int] = set()
    for cost, earlier, later in offers:
        if earlier in following or later in taken:
            continue
        rivals = [(price, other, later) for price, other in by_earlier[earlier] if other not in taken]
        rivals += [(price, other, earlier) for price, other in by_later[later] if other not in following]
        if not any(
            price < cost + CLEAR_MARGIN
            and other != own
            and starts[other] <= ends[own]
            and starts[own] <= ends[other]
            for price, other, own in rivals
        ):
            following[earlier] = later
            taken.add(later)
    return following


def is_doubtful(fragment: Fragment, start_score: float) -> bool:
    """An object of which the detector is seldom sure is a reflection, or a part of another."""
    return fragment.look is not None and bool((fragment.scores >= start_score).mean() < LEAST_SURE_SHARE)


def is_fixture(fragment: Fragment, history: History, sure_score: float) -> bool:
    """A doubtful detection that stays in one place for long is a post or a sign."""
    path_xy = history.to_first(fragment.frames, centre_of(fragment.boxes))
    travel = np.ptp(np.percentile(path_xy, [10, 90], axis=0), axis=0)
    is_long = np.ptp(history.times_of(fragment.frames)) > LONGEST_FILL_S
    is_still = (travel < fragment.boxes[:, 2:].mean(axis=0) / 2).all()
    return bool(fragment.scores.mean() < sure_score and is_long and is_still)


def filled_rows(fragment: Fragment, history: History) -> Paths:
    """A row for every frame from first to last. Short gaps are filled against the background."""
    seen = fragment.frames
    seen_s = history.times_of(seen)
    span = slice(*np.searchsorted(history.frames, [seen[0], seen[-1] + 1]))
    frames, times_s = history.frames[span], history.times_s[span]
    known = np.column_stack([history.to_first(seen, centre_of(fragment.boxes)), fragment.boxes[:, 2:]])
    path_xy, sizes = np.hsplit(np.column_stack([np.interp(times_s, seen_s, each) for each in known.T]), 2)
    following = np.searchsorted(seen, frames)
    is_gap = seen[following] != frames
    longest_s = max(LONGEST_FILL_S, LEAST_FILL * history.usual_interval_s) + 1.5 * history.usual_interval_s
    lost = is_gap & (seen_s[following] - seen_s[following - 1] > longest_s)
    unmeasured = np.full(len(frames), np.nan)
    return Paths(
        ids=np.full(len(frames), fragment.target),
        boxes=box_around(history.from_first(frames, path_xy), sizes),
        lost=lost,
        confidence=np.where(is_gap, 0, fragment.scores[following]),
        labels=np.full(len(frames), voted(fragment.votes), object),
        has_jumped=np.zeros(len(frames), bool),
        iterations=unmeasured,
        matches=unmeasured,
        path_xy=path_xy,
        speed_px_s=unmeasured,
        frames=frames,
        times_s=times_s,
        filled=is_gap & ~lost,
    )
