"""Measure how far apart the cameras' clocks are, from the motion in their overlaps."""

from collections import deque

import cv2
import numpy as np

from tiepoint.core.bit_depth import eight_bit
from tiepoint.core.frame import Frame
from tiepoint.core.pixels import size_of
from tiepoint.stitching.compositing.layout import Layout, Overlap

SAMPLES = 1500  # Points of each overlap.
WINDOW_S = 20.0
EVERY_S = 4.0
MOST_LAG_S = 8.0
MOST_RATE = 30.0
NOISE_LEVELS = 8
LEAST_FRAMES = 8
LEAST_MOVING = 100  # Samples, over all the frames.
LEAST_CORRELATION = 0.6
NOISE_SHARE = 0.03  # Correlations that differ by less are equal.
MOST_LEFT = 0.6  # A lag must leave at most this share of the disagreement that there is without it.
MOST_OF_RIVALS = 0.5  # And this share of what the next best peak leaves.


class OffsetMeter:
    """`offsets_s` is what must be added to each input's times. It is 0 until the evidence is there."""

    def __init__(self, layout: Layout) -> None:
        self._layout = layout
        self._tracks = [_Signal(layout, overlap) for overlap in layout.overlaps]
        self._groups = np.arange(len(layout.footprints))  # Views whose clocks are tied share a number.
        self._offsets_s = np.zeros(len(layout.footprints))
        self._due_s: float | None = None

    @property
    def offsets_s(self) -> dict[int, float]:
        """By the inputs' numbers."""
        return {
            view.number: float(own) for view, own in zip(self._layout.rig.views, self._offsets_s, strict=True)
        }

    @property
    def is_done(self) -> bool:
        return not self._tracks

    def add(self, frame: Frame) -> None:
        for track in self._tracks:
            track.add(frame)
        if self._due_s is None:
            self._due_s = frame.time_s + EVERY_S
        elif frame.time_s >= self._due_s:
            self._due_s = frame.time_s + EVERY_S
            self._measure()

    def conclude(self) -> None:
        """Measure with what there is, and forget it: the next frame may be the first one again."""
        self._measure()
        self._tracks = [_Signal(self._layout, track.overlap) for track in self._tracks]
        self._due_s = None

    def _measure(self) -> None:
        groups = self._groups
        for track in self._tracks:
            first, second = track.views
            if groups[first] != groups[second] and (lag_s := track.lag_s()) is not None:
                moved = groups == groups[second]
                self._offsets_s[moved] += self._offsets_s[first] + lag_s - self._offsets_s[second]
                groups[moved] = groups[first]
        self._tracks = [track for track in self._tracks if len(set(groups[list(track.views)])) > 1]


class _Signal:
    """The same points of one overlap in both its views, over the last seconds."""

    def __init__(self, layout: Layout, overlap: Overlap) -> None:
        self.overlap = overlap
        self.views = overlap.views
        self._rig_views = [layout.rig.views[view] for view in overlap.views]
        chosen = np.linspace(0, overlap.mask.sum() - 1, min(SAMPLES, overlap.mask.sum())).astype(int)
        lookups = layout.shared(
            overlap, {view: layout.footprints[view].lookup[1:-1, 1:-1] for view in self.views}
        )
        self._lookups = [own[overlap.mask][None, chosen] for own in lookups]
        self._times_s: deque[float] = deque()
        self._samples: deque[np.ndarray] = deque()

    def add(self, frame: Frame) -> None:
        if self._times_s and 0 <= frame.time_s - self._times_s[-1] < 0.7 / MOST_RATE:
            return
        both = []
        for view, lookup in zip(self._rig_views, self._lookups, strict=True):
            image = frame.images[view.number] if view.number < len(frame.images) else None
            if image is None or size_of(image) != view.size:
                return
            both.append(
                eight_bit(cv2.cvtColor(cv2.remap(image, lookup, None, cv2.INTER_LINEAR), cv2.COLOR_BGR2GRAY))
            )
        self._times_s.append(frame.time_s)
        self._samples.append(np.vstack(both))
        while frame.time_s - self._times_s[0] > WINDOW_S:
            self._times_s.popleft()
            self._samples.popleft()

    def lag_s(self) -> float | None:
        """How much later the first view shows what the second shows. None without evidence."""
        times_s = np.array(self._times_s)
        if len(times_s) < 2 * LEAST_FRAMES or not (step_s := float(np.median(np.diff(times_s)))) > 0:
            return None
        even = np.searchsorted(times_s, np.arange(times_s[0], times_s[-1], step_s) - step_s / 2)
        first, second = (_foreground(own) for own in np.array(self._samples)[even].transpose(1, 0, 2))
        if min(np.count_nonzero(first), np.count_nonzero(second)) < LEAST_MOVING:
            return None
        lag = best_lag(first, second, min(round(MOST_LAG_S / step_s), len(first) // 2))
        return None if lag is None else lag * step_s


def best_lag(first: np.ndarray, second: np.ndarray, reach: int) -> int | None:
    """The `lag` for which `first[t + lag]` is `second[t]`, from foregrounds (T, N).

    Parallax makes one walker look early or late too. So the earlier and the later half of the motion must
    each point to the same lag. Like cars at like intervals agree at several lags, so it must also clearly
    beat every other peak, and improve on no lag at all.
    """
    products = first @ second.T
    powers = np.square(first).sum(axis=1), np.square(second).sum(axis=1)
    lags = np.array(sorted(range(-reach, reach + 1), key=abs))

    def correlations(times: np.ndarray) -> np.ndarray:
        there = times + lags[:, None]
        is_held = (there >= 0) & (there < len(first))
        there = there.clip(0, len(first) - 1)
        both, own, other = (
            (values * is_held).sum(axis=1)
            for values in (products[there, times], powers[0][there], powers[1][times])
        )
        # A lag that leaves out most of the motion explains little, however well the rest agrees.
        return both / np.sqrt(own * np.maximum(other, powers[1][times].sum() / 4) + 1)

    times = np.arange(len(first))
    whole = correlations(times)
    lag = lags[whole.argmax()]
    if whole.max() < LEAST_CORRELATION:
        return None
    held = times[(times + lag >= 0) & (times + lag < len(first))]
    motion = powers[1][held].cumsum()
    halves = np.split(held, [np.searchsorted(motion, motion[-1] / 2)])
    if any(
        len(half) < LEAST_FRAMES // 2 or abs(lags[correlations(half).argmax()] - lag) > 1 for half in halves
    ):
        return None
    in_order = whole[lags.argsort()]
    is_peak = (np.diff(in_order, prepend=-1) > 0) & (np.diff(in_order, append=-1) <= 0)
    rival = in_order[is_peak & (np.abs(np.sort(lags) - lag) > 2)].max(initial=0)
    if 1 - whole.max() + NOISE_SHARE > MOST_OF_RIVALS * (1 - rival):
        return None
    left, without = (np.square(first[held + each] - second[held]).sum() for each in (lag, 0))
    if left >= MOST_LEFT * without:
        return 0 if abs(lag) <= 1 else None
    return int(lag)


def _foreground(samples: np.ndarray) -> np.ndarray:
    """What differs from the usual picture, but not all over, as it does when the light changes."""
    moving = samples - np.median(samples[:: len(samples) // 40 + 1], axis=0).astype(np.float32)
    moving -= np.median(moving[:, ::8], axis=1, keepdims=True)
    return moving * (np.abs(moving) > NOISE_LEVELS)
