"""From each frame's tracks to flight paths: the camera's motion taken out, and speeds."""

from dataclasses import replace
from itertools import pairwise

import numpy as np

from tiepoint.tracking.boxes import centre_of
from tiepoint.tracking.results import Paths, Tracks

SMOOTHED_FRAMES = 4  # On either side.
JUMP_RATIO = 4.0  # A step this many times its neighbours', and longer than the target, is no flight.


class History:
    """Every frame's tracks, with where that frame lies in the first."""

    def __init__(self) -> None:
        self.frames: list[int] = []
        self.times_s: list[float] = []
        self.tracks: list[Tracks] = []
        self.first_from_frame: list[np.ndarray] = []

    def add(self, index: int, time_s: float, tracks: Tracks, new_from_old: np.ndarray) -> None:
        """Frames that a caller did not number are counted."""
        before = self.first_from_frame[-1] if self.frames else np.eye(3)
        self.first_from_frame.append(before @ np.linalg.inv(np.vstack([new_from_old, [0, 0, 1]])))
        self.frames.append(max(index, self.frames[-1] + 1) if self.frames else index)
        self.times_s.append(float(time_s))
        self.tracks.append(tracks[:])

    def paths(self) -> Paths:
        """Without speeds."""
        counts = [len(tracks) for tracks in self.tracks]
        rows = Tracks.joined(self.tracks)
        paths = Paths(
            **rows.columns(),
            frames=np.repeat(self.frames, counts),
            times_s=np.repeat(self.times_s, counts),
            filled=np.zeros(len(rows), bool),
            path_xy=np.empty((len(rows), 2)),
            speed_px_s=np.full(len(rows), np.nan),
        )
        path_xy = self.to_first(paths.frames, centre_of(paths.boxes))
        return replace(paths, path_xy=np.where(paths.lost[:, None], np.nan, path_xy))

    def to_first(self, frames: np.ndarray, xy: np.ndarray, inverse: bool = False) -> np.ndarray:
        """Points (N, 2) of these frames in the first frame's pixels; with `inverse`, the way back."""
        used, places = np.unique(np.searchsorted(self.frames, frames), return_inverse=True)
        maps = np.array([self.first_from_frame[place] for place in used]).reshape(-1, 3, 3)
        maps = (np.linalg.inv(maps) if inverse else maps)[places]
        return np.einsum("nij,nj->ni", maps[:, :2, :2], xy) + maps[:, :2, 2]


def with_speeds(paths: Paths) -> Paths:
    """Speeds along each unbroken segment of each target's path, and the rows in their final order."""
    paths = paths[np.lexsort((paths.frames, paths.ids))]
    speeds = np.full(len(paths), np.nan)
    starts = _starts_segment(paths)
    for start, stop in pairwise([*np.flatnonzero(starts), len(paths)]):
        if stop - start > 1:
            velocities = _smoothed_velocities(paths.times_s[start:stop], paths.path_xy[start:stop])
            speeds[start:stop] = np.linalg.norm(velocities, axis=1)
    return replace(paths, speed_px_s=speeds, has_jumped=starts)[np.lexsort((paths.ids, paths.frames))]


def _starts_segment(paths: Paths) -> np.ndarray:
    """For rows in order of id: True where the step from the row before was not seen to be flown."""
    if not len(paths):
        return np.zeros(0, bool)
    steps = np.linalg.norm(np.diff(paths.path_xy, axis=0, prepend=np.nan), axis=1)
    is_break = np.isnan(steps) | paths.has_jumped | (np.diff(paths.ids, prepend=0) != 0)
    padded = np.pad(np.where(is_break, 0, steps), 2)
    around = np.sort([padded[shift : shift + len(steps)] for shift in (0, 1, 3, 4)], axis=0)[-2]
    return is_break | ((steps > JUMP_RATIO * around) & (steps > paths.boxes[:, 2:].max(axis=1)))


def _smoothed_velocities(times_s: np.ndarray, xy: np.ndarray) -> np.ndarray:
    """The slope of a least-squares line through each point's neighbours, the nearer ones weighted more."""
    offsets = np.arange(-SMOOTHED_FRAMES, SMOOTHED_FRAMES + 1)
    neighbours = np.arange(len(xy))[:, None] + offsets
    weights = (SMOOTHED_FRAMES + 1 - np.abs(offsets)) * ((neighbours >= 0) & (neighbours < len(xy)))
    neighbours = neighbours.clip(0, len(xy) - 1)
    lags = times_s[neighbours] - times_s[:, None]
    lags -= np.average(lags, axis=1, weights=weights, keepdims=True)
    spread = (weights * lags**2).sum(axis=1, keepdims=True)
    return np.einsum("nk,nkd->nd", weights * lags, xy[neighbours]) / np.where(spread > 0, spread, np.nan)
