"""What a tracker keeps of each frame for `finish`."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import pairwise

import numpy as np

from tiepoint.tracking.results import Estimate, Paths, tracks_of


@dataclass(frozen=True)
class Moment:
    """A frame's number and time, and the similarity (3, 3) that takes its pixels to the first frame's."""

    frame: int
    time_s: float
    first_from_frame: np.ndarray

    def next(self, index: int, time_s: float, new_from_old: np.ndarray) -> "Moment":
        """Frames that a caller did not number are counted."""
        old_from_new = np.linalg.inv(np.vstack([new_from_old, [0, 0, 1]]))
        return Moment(max(index, self.frame + 1), float(time_s), self.first_from_frame @ old_from_new)

    def to_first(self, xy: np.ndarray) -> np.ndarray:
        return xy @ self.first_from_frame[:2, :2].T + self.first_from_frame[:2, 2]


Record = tuple[Moment, Mapping[int, Estimate]]


class History:
    """The completed frames, each with its given targets. `turn_px` is the width of frames that wrap."""

    def __init__(self, records: Sequence[Record], turn_px: int | None) -> None:
        self.frames = np.array([moment.frame for moment, _ in records], int)
        self.times_s = np.array([moment.time_s for moment, _ in records])
        self.turn_px = turn_px
        self._records = records
        self._first_from_frame = np.array([moment.first_from_frame for moment, _ in records])

    @cached_property
    def usual_interval_s(self) -> float:
        return float(np.median(np.diff(self.times_s))) if len(self.frames) > 1 else 0.0

    def given_paths(self) -> list[Paths]:
        """Each given target's rows. The drift that a keyframe showed is spread over the frames before it.

        Where a target was lost and found again, its boxes between are a guess from both ends, and stay lost.
        """
        lives: dict[int, list[Estimate]] = {}
        for _, estimates in self._records:
            for target, estimate in estimates.items():
                lives.setdefault(target, []).append(estimate)
        return [self._rows(target, life) for target, life in lives.items()]

    def _rows(self, target: int, life: list[Estimate]) -> Paths:
        times_s = self.times_s[-len(life) :]
        tracks = replace(tracks_of(dict(enumerate(life))), ids=np.full(len(life), target))
        for start, stop in pairwise(np.flatnonzero([not one.is_carried for one in life])):
            drift = life[stop].drift
            if drift is not None and not (life[stop].lost or life[stop].has_jumped):
                shares = np.interp(times_s[start + 1 : stop], times_s[[start, stop]], [0, 1])
                tracks.boxes[start + 1 : stop] += np.outer(shares, drift)
        frames = self.frames[-len(life) :]
        held = np.flatnonzero(~tracks.lost)
        gaps = held[0] + np.flatnonzero(tracks.lost[held[0] : held[-1]])
        for column in tracks.boxes.T if self.turn_px is None else ():
            column[gaps] = np.interp(times_s[gaps], times_s[held], column[held])
        return Paths(**tracks.columns(), frames=frames, times_s=times_s, filled=np.zeros(len(life), bool))

    def times_of(self, frames: np.ndarray) -> np.ndarray:
        return self.times_s[np.searchsorted(self.frames, frames)]

    def to_first(self, frames: np.ndarray, xy: np.ndarray) -> np.ndarray:
        """One target's points (N, 2) in these frames, as a continuous path in the first frame's pixels."""
        path_xy = _mapped(self._first_from_frame[np.searchsorted(self.frames, frames)], xy)
        if self.turn_px:
            path_xy[:, 0] = np.unwrap(path_xy[:, 0], period=self.turn_px)
        return path_xy

    def from_first(self, frames: np.ndarray, path_xy: np.ndarray) -> np.ndarray:
        return _mapped(np.linalg.inv(self._first_from_frame[np.searchsorted(self.frames, frames)]), path_xy)


def _mapped(maps: np.ndarray, xy: np.ndarray) -> np.ndarray:
    return np.einsum("nij,nj->ni", maps[:, :2, :2], xy) + maps[:, :2, 2]
