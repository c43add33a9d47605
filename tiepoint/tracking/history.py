"""What a tracker keeps of each frame for `finish`."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from tiepoint.tracking.results import Paths, Tracks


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


class History:
    """The completed frames, each with its given targets. `turn_px` is the width of frames that wrap."""

    def __init__(self, records: Sequence[tuple[Moment, Tracks]], turn_px: int | None) -> None:
        self.frames = np.array([moment.frame for moment, _ in records], int)
        self.times_s = np.array([moment.time_s for moment, _ in records])
        self.turn_px = turn_px
        self._records = records
        self._first_from_frame = np.array([moment.first_from_frame for moment, _ in records])

    @cached_property
    def usual_interval_s(self) -> float:
        return float(np.median(np.diff(self.times_s))) if len(self.frames) > 1 else 0.0

    def given_paths(self) -> Paths:
        counts = [len(tracks) for _, tracks in self._records]
        return Paths(
            **Tracks.joined([tracks for _, tracks in self._records]).columns(),
            frames=np.repeat(self.frames, counts),
            times_s=np.repeat(self.times_s, counts),
            filled=np.zeros(sum(counts), bool),
        )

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
