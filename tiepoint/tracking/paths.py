"""From each frame's tracks to flight paths: the camera's motion taken out, and speeds."""

from dataclasses import replace
from itertools import pairwise

import numpy as np

from tiepoint.core.turn import across_cut
from tiepoint.tracking.boxes import centre_of, in_turn
from tiepoint.tracking.history import History, Moment
from tiepoint.tracking.results import Paths, Tracks

SMOOTHED_S = 1 / 6  # A neighbour this far away in time no longer counts for a speed.
LIVE_SMOOTHED_S = 0.1  # The time constant of a speed that can only look back.
JUMP_RATIO = (
    4.0  # A step this many times as fast as its neighbours, and longer than the target, is no flight.
)
_END = np.dtype([("id", int), ("xy", float, 2), ("is_held", bool), ("velocity", float, 2)])


class LivePaths:
    """Gives each frame's tracks their paths and speeds, from that frame and earlier ones."""

    def __init__(self) -> None:
        self._moment: Moment | None = None
        self._elapsed_s = 0.0
        self._before = self._now = np.zeros(0, _END)

    def step(self, tracks: Tracks, moment: Moment, turn_px: int | None) -> Tracks:
        """A second step at one `moment` replaces the first."""
        if moment is not self._moment:
            self._elapsed_s = moment.time_s - (self._moment or moment).time_s
            self._moment = moment
            self._before = self._now
        boxes = in_turn(tracks.boxes, turn_px)
        now = np.zeros(len(tracks), _END)
        now["id"] = tracks.ids
        now["xy"] = moment.to_first(centre_of(boxes))
        now["is_held"] = ~tracks.lost
        now["velocity"] = np.nan
        _, rows, earlier = np.intersect1d(tracks.ids, self._before["id"], True, return_indices=True)
        before = self._before[earlier]
        steps = now["xy"][rows] - before["xy"]
        steps[:, 0] = across_cut(steps[:, 0], turn_px)
        now["xy"][rows] = before["xy"] + steps
        steps[~before["is_held"] | tracks.lost[rows] | tracks.has_jumped[rows]] = np.nan
        latest = steps / (self._elapsed_s or np.nan)
        kept = np.exp(-self._elapsed_s / LIVE_SMOOTHED_S)
        now["velocity"][rows] = latest + kept * np.nan_to_num(before["velocity"] - latest)
        self._now = now
        path_xy = np.where(tracks.lost[:, None], np.nan, now["xy"])
        return replace(
            tracks, boxes=boxes, path_xy=path_xy, speed_px_s=np.linalg.norm(now["velocity"], axis=1)
        )


def with_hindsight(paths: Paths, history: History) -> Paths:
    """The rows in their final order, with paths, and speeds along each unbroken segment of those."""
    paths = paths[np.lexsort((paths.frames, paths.ids))]
    boxes = in_turn(paths.boxes, history.turn_px)
    path_xy = np.full((len(paths), 2), np.nan)
    for rows in _runs(np.diff(paths.ids, prepend=0) != 0):
        path_xy[rows] = history.to_first(paths.frames[rows], centre_of(boxes[rows]))
    paths = replace(paths, boxes=boxes, path_xy=np.where(paths.lost[:, None], np.nan, path_xy))
    return with_speeds(paths, history.usual_interval_s)


def with_speeds(paths: Paths, usual_interval_s: float) -> Paths:
    """From rows in order of id and then frame, to those of the final order."""
    speeds = np.full(len(paths), np.nan)
    starts = _starts_segment(paths)
    for rows in _runs(starts):
        if rows.stop - rows.start > 1:
            velocities = _smoothed_velocities(paths.times_s[rows], paths.path_xy[rows], usual_interval_s)
            speeds[rows] = np.linalg.norm(velocities, axis=1)
    return replace(paths, speed_px_s=speeds, has_jumped=starts)[np.lexsort((paths.ids, paths.frames))]


def _runs(starts: np.ndarray) -> list[slice]:
    return [slice(*ends) for ends in pairwise([*np.flatnonzero(starts), len(starts)])]


def _starts_segment(paths: Paths) -> np.ndarray:
    """For rows in order of id: True where the step from the row before was not seen to be flown."""
    if not len(paths):
        return np.zeros(0, bool)
    steps = np.linalg.norm(np.diff(paths.path_xy, axis=0, prepend=np.nan), axis=1)
    is_break = np.isnan(steps) | paths.has_jumped | (np.diff(paths.ids, prepend=0) != 0)
    intervals_s = np.diff(paths.times_s, prepend=0).clip(1e-6)
    padded = np.pad(np.where(is_break, 0, steps / intervals_s), 2)
    around = np.sort([padded[shift : shift + len(steps)] for shift in (0, 1, 3, 4)], axis=0)[-2]
    return is_break | (steps > np.maximum(JUMP_RATIO * around * intervals_s, paths.boxes[:, 2:].max(axis=1)))


def _smoothed_velocities(times_s: np.ndarray, xy: np.ndarray, usual_s: float) -> np.ndarray:
    """The slope of a least-squares line through each point's neighbours, the nearer ones weighted more."""
    reach = int(np.clip(SMOOTHED_S / (usual_s or np.inf), 1, len(xy)))
    neighbours = np.arange(len(xy))[:, None] + np.arange(-reach, reach + 1)
    is_there = (neighbours >= 0) & (neighbours < len(xy))
    neighbours = neighbours.clip(0, len(xy) - 1)
    lags = times_s[neighbours] - times_s[:, None]
    weights = (1 - np.abs(lags) / SMOOTHED_S).clip(1e-6) * is_there
    lags -= np.average(lags, axis=1, weights=weights, keepdims=True)
    spread = (weights * lags**2).sum(axis=1, keepdims=True)
    return np.einsum("nk,nkd->nd", weights * lags, xy[neighbours]) / np.where(spread > 0, spread, np.nan)
