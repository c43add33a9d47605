"""The targets' whole paths on the floor, refined with hindsight."""

from array import array
from collections import defaultdict
from collections.abc import Iterable
from dataclasses import dataclass

import numpy as np
from scipy.ndimage import gaussian_filter1d

from tiepoint.site.identities import KEPT_S
from tiepoint.site.rules import Footing

SMOOTHING_S = 0.25


@dataclass(frozen=True, eq=False)
class FloorPaths:
    """A row for each target and instant, in order of time. `places_m` is (N, 2)."""

    times_s: np.ndarray
    targets: np.ndarray
    labels: np.ndarray
    places_m: np.ndarray


class FloorHistory:
    def __init__(self) -> None:
        self._times_s = array("d")
        self._rows: dict[tuple[int, str], array[float]] = defaultdict(lambda: array("d"))

    def add(self, time_s: float, measured: Iterable[Footing]) -> None:
        self._times_s.append(time_s)
        for step in measured:
            self._rows[step.target, step.label].extend([step.time_s, *step.xy])

    def refined(self) -> FloorPaths:
        """Each path at every frame, with short gaps bridged and jitter smoothed."""
        frames_s = np.unique(self._times_s)
        interval_s = np.median(np.diff(frames_s)) if len(frames_s) > 1 else 1.0
        parts = [(np.empty(0), np.empty(0, int), np.empty(0, object), np.empty((0, 2)))]
        for (target, label), rows in self._rows.items():
            seen = np.reshape(rows, (-1, 3))
            for piece in np.split(
                seen, np.flatnonzero(np.diff(seen[:, 0]) > max(KEPT_S, 3 * interval_s)) + 1
            ):
                times_s, places = _smoothed(piece, frames_s, interval_s)
                parts.append(
                    (times_s, np.full(len(places), target), np.full(len(places), label, object), places)
                )
        columns = [np.concatenate(column) for column in zip(*parts, strict=True)]
        order = np.lexsort((columns[1], columns[0]))
        return FloorPaths(*(column[order] for column in columns))


def _smoothed(seen: np.ndarray, frames_s: np.ndarray, interval_s: float) -> tuple[np.ndarray, np.ndarray]:
    """From rows of time, x and y, the times of the frames that they span, and the places then."""
    seen_s, *axes = seen.T
    times_s = frames_s[np.searchsorted(frames_s, seen_s[0]) : np.searchsorted(frames_s, seen_s[-1]) + 1]
    places = np.column_stack([np.interp(times_s, seen_s, axis) for axis in axes])
    # Mirrored through its ends, a path keeps its length.
    reach = int(4 * SMOOTHING_S / interval_s) + 1
    padded = np.pad(places, ((reach, reach), (0, 0)), "reflect", reflect_type="odd")
    return times_s, gaussian_filter1d(padded, SMOOTHING_S / interval_s, axis=0)[reach:-reach]
