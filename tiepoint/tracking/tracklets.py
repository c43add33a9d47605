"""What was seen of one found target, and how such fragments are joined and filled with hindsight."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from tiepoint.tracking.boxes import box_around, centre_of
from tiepoint.tracking.paths import History
from tiepoint.tracking.results import Paths, tracks_of

LONGEST_JOIN = 60  # Frames.
LONGEST_FILL = 30
END_FRAMES = 15  # A fragment's end is described by this many of its boxes.
WANDER = 0.04  # How far a hidden target strays from its course in a frame, in its own sizes.
SPEED_DOUBT = 0.4
LOOK_COST = 12.0
MOST_COST = 8.0
CLEAR_MARGIN = 1.0  # A join that another comes this close to is left open.


@dataclass(eq=False)
class Tracklet:
    """`target` is its public id, once it has earned one. `look` sums its detections' unit descriptors."""

    label: str
    target: int | None = None
    frames: list[int] = field(default_factory=list)
    boxes: list[np.ndarray] = field(default_factory=list)
    scores: list[float] = field(default_factory=list)
    look: np.ndarray | None = None

    def add(self, frame: int, box: np.ndarray, score: float, look: np.ndarray | None = None) -> None:
        self.frames.append(frame)
        self.boxes.append(box)
        self.scores.append(score)
        self.look = look if self.look is None or look is None else self.look + look

    def forget(self, count: int) -> None:
        del self.frames[:count], self.boxes[:count], self.scores[:count]


def join_fragments(tracklets: Sequence[Tracklet], history: History) -> list[list[Tracklet]]:
    """Chains of fragments that are one target: each starts where the last was heading, and looks like it."""
    tracklets = sorted(tracklets, key=lambda each: each.frames[0])
    heads, tails = (
        np.array([_end(each, part, history) for each in tracklets]).reshape(-1, 6)
        for part in (slice(END_FRAMES), slice(-1, -END_FRAMES - 1, -1))
    )
    offers: list[tuple[float, int, int]] = []
    for earlier, tail in enumerate(tails):
        first, stop = np.searchsorted(heads[:, 0], tail[0] + np.array([1, LONGEST_JOIN + 1]))
        costs = _motion_costs(tail, heads[first:stop])
        for later in (first + np.flatnonzero(costs < MOST_COST)).tolist():
            cost = costs[later - first] + _look_cost(tracklets[earlier], tracklets[later])
            offers += [(cost, earlier, later)] if cost < MOST_COST else []
    following = _clear_choices(sorted(offers), heads[:, 0], tails[:, 0])
    chains = []
    for number in sorted(set(range(len(tracklets))) - set(following.values())):
        chains.append([tracklets[number]])
        while number in following:
            number = following[number]
            chains[-1].append(tracklets[number])
    return chains


def _end(tracklet: Tracklet, part: slice, history: History) -> list[float]:
    """The frame, place (2), velocity (2) and size at the end from which `part` starts."""
    frames = np.array(tracklet.frames[part])
    boxes = np.array(tracklet.boxes[part])
    xy = history.to_first(frames, centre_of(boxes))
    lags = frames - frames.mean()
    velocity = lags @ xy / max(lags @ lags, 1e-9)
    return [
        frames[0],
        *(xy.mean(axis=0) + lags[0] * velocity),
        *velocity,
        np.sqrt(boxes[:, 2:].prod(axis=1)).mean(),
    ]


def _motion_costs(tail: np.ndarray, heads: np.ndarray) -> np.ndarray:
    """Squared errors in standard deviations: of each end's course to the other, and of the size."""
    gaps = heads[:, :1] - tail[0]
    shifts = heads[:, 1:3] - tail[1:3]
    sizes = np.sqrt(heads[:, 5] * tail[5])
    speeds = (np.linalg.norm(heads[:, 3:5], axis=1) + np.linalg.norm(tail[3:5])) / 2
    spread = 0.25 * sizes + gaps[:, 0] * (WANDER * sizes + SPEED_DOUBT * speeds) / 2
    errors = sum(np.square(shifts - gaps * velocity).sum(axis=1) for velocity in (tail[3:5], heads[:, 3:5]))
    vagueness = np.log(spread / (0.25 * sizes))
    return errors / (2 * spread**2) + vagueness + np.square(np.log(heads[:, 5] / tail[5]) / 0.3)


def _look_cost(first: Tracklet, second: Tracklet) -> float:
    if first.label != second.label:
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


def is_fixture(chain: Sequence[Tracklet], history: History, sure_score: float) -> bool:
    """A doubtful detection that stays in one place for long is a post or a sign."""
    frames = np.concatenate([each.frames for each in chain])
    boxes = np.vstack([each.boxes for each in chain])
    travel = np.ptp(np.percentile(history.to_first(frames, centre_of(boxes)), [10, 90], axis=0), axis=0)
    is_doubtful = np.concatenate([each.scores for each in chain]).mean() < sure_score
    return bool(is_doubtful and len(frames) > LONGEST_FILL and (travel < boxes[:, 2:].mean(axis=0) / 2).all())


def chain_paths(chain: Sequence[Tracklet], history: History) -> Paths:
    """A row for every frame from first to last. Short gaps are filled against the background."""
    seen = np.concatenate([each.frames for each in chain])
    boxes = np.vstack([each.boxes for each in chain])
    span = slice(*np.searchsorted(history.frames, [seen[0], seen[-1] + 1]))
    frames = np.array(history.frames[span])
    known = np.column_stack([history.to_first(seen, centre_of(boxes)), boxes[:, 2:]])
    path_xy, sizes = np.hsplit(np.column_stack([np.interp(frames, seen, column) for column in known.T]), 2)
    following = np.searchsorted(seen, frames)
    is_gap = seen[following] != frames
    lost = is_gap & (seen[following] - seen[following - 1] > LONGEST_FILL + 1)
    scores = np.concatenate([each.scores for each in chain])
    columns: dict[str, Any] = dict.fromkeys(tracks_of({}).columns(), np.full(len(frames), np.nan))
    columns |= {
        "ids": np.full(len(frames), min(each.target or 0 for each in chain)),
        "boxes": box_around(history.to_first(frames, path_xy, inverse=True), sizes),
        "lost": lost,
        "confidence": np.where(is_gap, 0, scores[following]),
        "labels": np.full(len(frames), chain[0].label, object),
        "has_jumped": np.zeros(len(frames), bool),
    }
    return Paths(
        **columns,
        frames=frames,
        times_s=np.array(history.times_s[span]),
        filled=is_gap & ~lost,
        path_xy=np.where(lost[:, None], np.nan, path_xy),
        speed_px_s=np.full(len(frames), np.nan),
    )
