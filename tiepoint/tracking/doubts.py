"""The moments at which a tracker most likely went wrong, for a person to look at first."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from tiepoint.tracking.boxes import centre_of
from tiepoint.tracking.results import Paths

SHORT_S = 1.0
MOST_GAP_S = 3.0
REACH = 3.0  # In a target's sizes: how far from where it was heading a track may go on as another.
UNSURE = 0.5


class Doubt(NamedTuple):
    """`weight` runs from 0 to 1, and only ranks them."""

    weight: float
    frame: int
    targets: tuple[int, ...]
    reason: str


def find_doubts(paths: Paths) -> list[Doubt]:
    """The gravest first. What changes the count comes before what changes a path."""
    held = paths[~paths.lost]
    targets = dict(held.by_target())
    doubts = [*_fragments(targets), *_meetings(held)]
    for target, own in targets.items():
        doubts += _own_doubts(target, own)
    return sorted(doubts, key=lambda doubt: (-doubt.weight, doubt.frame))


def _fragments(targets: dict[int, Paths]) -> Iterator[Doubt]:
    """One track ends, and another starts soon after, about where the first was heading."""
    if not targets:
        return
    firsts = Paths.joined([own[:1] for own in targets.values()])
    for target, own in targets.items():
        gaps_s = firsts.times_s - own.times_s[-1]
        reach_px = REACH * own.boxes[-1, 2:].max() + np.nan_to_num(own.speed_px_s[-1]) * gaps_s
        is_near = np.linalg.norm(firsts.path_xy - own.path_xy[-1], axis=1) < reach_px
        for row in np.flatnonzero((gaps_s > 0) & (gaps_s < MOST_GAP_S) & is_near):
            other = int(firsts.ids[row])
            reason = f"{other} starts where {target} ended: one target counted twice?"
            yield Doubt(1 - 0.1 * gaps_s[row] / MOST_GAP_S, int(firsts.frames[row]), (target, other), reason)


def _meetings(held: Paths) -> Iterator[Doubt]:
    """Each pair's closest approach, where their boxes touch."""
    closest: dict[tuple[int, int], tuple[float, int]] = {}
    for frame in np.unique(held.frames).tolist():
        now = held.between(frame, frame)
        centres = centre_of(now.boxes)
        apart = (np.abs(centres[:, None] - centres) / ((now.boxes[:, None, 2:] + now.boxes[:, 2:]) / 2)).max(
            axis=2
        )
        for first, second in zip(*np.nonzero(np.triu(apart < 1, 1)), strict=True):
            pair = int(now.ids[first]), int(now.ids[second])
            closest[pair] = min(closest.get(pair, (1, frame)), (float(apart[first, second]), frame))
    for pair, (nearest, frame) in closest.items():
        yield Doubt(
            0.7 - 0.4 * nearest, frame, pair, f"{pair[0]} and {pair[1]} touch: swapped, or one target?"
        )


def _own_doubts(target: int, own: Paths) -> Iterator[Doubt]:
    middle = int(own.frames[len(own) // 2])
    if own.labels[-1] == "unknown":
        yield Doubt(0.8, middle, (target,), f"nothing showed what {target} is")
    elif (life_s := own.times_s[-1] - own.times_s[0]) < SHORT_S:
        yield Doubt(
            0.8 - 0.2 * life_s / SHORT_S, middle, (target,), f"{target} is seen only briefly: is it real?"
        )
    seen = own[~own.filled]
    gaps_s = np.diff(seen.times_s) * ((np.diff(seen.frames) > 1) | seen.has_jumped[1:])
    for row in np.flatnonzero(gaps_s):
        weight = 0.3 + 0.4 * min(gaps_s[row] / MOST_GAP_S, 1)
        yield Doubt(weight, int(seen.frames[row + 1]), (target,), f"{target} is found again: the same one?")
    if len(seen) and (least := seen.confidence.min()) < UNSURE:
        yield Doubt(
            0.3 * (1 - least),
            int(seen.frames[seen.confidence.argmin()]),
            (target,),
            f"{target} is barely held",
        )
