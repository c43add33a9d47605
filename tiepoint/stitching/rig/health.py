"""Notice cameras that still send frames, but no longer of the scene."""

import zlib
from collections.abc import Mapping

import cv2
import numpy as np

from tiepoint.core.bit_depth import eight_bit
from tiepoint.stitching.compositing.layout import Layout

FLAT_SHARE = 0.85  # A "no signal" screen may bear some words.
FLAT_LEVELS = 6
BLACK = 24
BLUE = 100
NOISY_SHARE = 0.2  # Of the cells, which flicker from frame to frame.
CLOCK_MARGIN = 0.12  # Of the height. A burnt-in clock may tick on over a frozen picture.
NOISE_LEVELS = 10
MOTION_LEVELS = 20
LEAST_CHANGED_CELLS = 4
LEAST_MOVING_CELLS = 12
STALE_S = 0.15
FROZEN_S = 1.0
IDENTICAL_S = 10.0  # Longer than most encoders go between keyframes, which bring a sensor's noise through.
SURELY_IDENTICAL_S = 60.0
CYCLE_S = 5.0  # An encoder that is fed one picture repeats its output from keyframe to keyframe.
SETTLING_S = 30.0  # It may take so long to start doing so.
HALTED_S = 0.3


def is_blank(image: np.ndarray) -> bool:
    """Whether it is the black or blue that a recorder shows for a lost signal. A night has its lights."""
    stride = len(image) // 48 + 1
    pixels = eight_bit(image[::stride, ::stride]).reshape(-1, 3)
    colour = _flat_colour(pixels, FLAT_LEVELS // 2)
    return colour is not None and bool(
        colour[1:].max() <= BLACK and (colour[0] > BLUE or eight_bit(image).max() <= BLACK)
    )


class FreezeWatch:
    """Notices that one camera brings no new picture. A still scene is no fault: its noise is always new."""

    def __init__(self, was_frozen: bool = False) -> None:
        self._last: np.ndarray | None = None
        self._seen_s: dict[int, float] = {}
        self._time_s = 0.0
        self._repeating_s = 0.0
        self._patience_s = FROZEN_S if was_frozen else SURELY_IDENTICAL_S
        self._cycled_s = -np.inf
        self._lively_s = 0.0
        self._longest_pause_s = 0.0
        self._noisy_share = 0.0
        self._was_moving = False

    @property
    def flickers(self) -> bool:
        """Whether its sensor's noise has been seen."""
        return self._noisy_share > NOISY_SHARE

    @property
    def has_halted(self) -> bool:
        """Whether noise and motion have stopped at once, so that whoever it shows is no longer there."""
        return self.flickers and self._was_moving and self._repeating_s >= HALTED_S

    def is_frozen(self, neighbour_flickers: bool = False) -> bool:
        """One frozen from the start has shown no noise. A neighbour's stands in, or else it takes longer."""
        has_begun_to_cycle = self._lively_s > SETTLING_S and self._cycled_s > -np.inf
        is_telling = self.flickers or neighbour_flickers or has_begun_to_cycle
        usual_s = IDENTICAL_S if is_telling else SURELY_IDENTICAL_S
        return self._repeating_s >= min(self._patience_s, max(usual_s, 2 * self._longest_pause_s))

    def step(self, time_s: float, grey: np.ndarray) -> None:
        """`grey` is a sample of its pixels, without a burnt-in clock."""
        digest = zlib.crc32(np.ascontiguousarray(grey).data)
        change = cv2.absdiff(grey, grey if self._last is None else self._last)
        is_moving = bool(np.count_nonzero(change > MOTION_LEVELS) >= LEAST_MOVING_CELLS)
        step_s = float(np.clip(time_s - self._time_s, 0, FROZEN_S))
        if digest in self._seen_s and change.any():
            self._cycled_s = time_s
        # Now and then its rate control shifts, and the cycle begins anew.
        if (digest in self._seen_s or time_s - self._cycled_s < CYCLE_S) and not is_moving:
            self._repeating_s += step_s
        elif self._last is not None:
            self._lively_s += step_s + self._repeating_s * (self._repeating_s < CYCLE_S)
            self._cycled_s = -np.inf
            if not is_moving and self._repeating_s < SURELY_IDENTICAL_S:  # It was waiting for a keyframe.
                self._longest_pause_s = max(self._longest_pause_s, self._repeating_s)
            self._noisy_share += 0.05 * (np.count_nonzero(change) / change.size - self._noisy_share)
            self._repeating_s = 0.0
            self._patience_s = SURELY_IDENTICAL_S
            self._was_moving = is_moving
        self._seen_s = {own: seen_s for own, seen_s in self._seen_s.items() if time_s - seen_s < CYCLE_S}
        self._seen_s[digest] = self._time_s = time_s
        self._last = grey.copy()


class HealthWatch:
    """A still scene is no fault, so a camera is judged by what its neighbours see where they overlap.

    `faults` names the cameras that are "blank" or "frozen". `stale` are those that have lately missed motion
    which a neighbour saw: they give way in the overlaps before there is enough evidence to call them frozen.
    """

    def __init__(self, layout: Layout) -> None:
        self.faults: dict[int, str] = {}
        self.stale: set[int] = set()
        self._layout = layout
        self._judged = {}
        for view, footprint in enumerate(layout.footprints):
            down = footprint.lookup[1:-1, 1:-1, 1] / layout.rig.views[view].size[1]
            self._judged[view] = footprint.covered & (np.abs(down - 0.5) < 0.5 - CLOCK_MARGIN)
        self._time_s = 0.0
        self._last: dict[int, np.ndarray] = {}
        self._unchanged_since: dict[int, np.ndarray] = {}
        count = len(layout.footprints)
        self._missed_s = np.zeros(count)
        self._freezes = [FreezeWatch() for _ in range(count)]
        self._stale_until_s = np.full(count, -np.inf)

    def step(self, time_s: float, small: Mapping[int, np.ndarray]) -> None:
        """`small` are the views that have a frame, as the layout shrinks them."""
        step_s = float(np.clip(time_s - self._time_s, 0, FROZEN_S / 4))
        blank = {view for view in small if self._is_blank(view, small)}
        greys = {
            view: cv2.cvtColor(own, cv2.COLOR_BGR2GRAY) for view, own in small.items() if view not in blank
        }
        changes = {view: cv2.absdiff(grey, self._last.get(view, grey)) for view, grey in greys.items()}
        for view, grey in greys.items():
            if self._has_changed(view, grey):
                self._unchanged_since[view] = grey
                self._missed_s[view] = 0
            elif self._neighbour_sees_motion(view, changes):
                self._missed_s[view] += step_s
            self._freezes[view].step(time_s, grey[self._judged[view]][:, None])
        self._time_s = time_s
        self._last = greys
        self._stale_until_s[self._missed_s >= STALE_S] = time_s + FROZEN_S / 2
        self.stale = set(np.flatnonzero(self._stale_until_s > time_s).tolist())
        any_flickers = any(own.flickers for own in self._freezes)
        frozen = (self._missed_s >= FROZEN_S) | [own.is_frozen(any_flickers) for own in self._freezes]
        self.faults = {view: "frozen" for view in greys if frozen[view]} | dict.fromkeys(blank, "blank")

    def _is_blank(self, view: int, small: Mapping[int, np.ndarray]) -> bool:
        """Black or blue, or else of any one colour where a neighbour sees something else."""
        pixels = small[view][::4, ::4][self._layout.footprints[view].covered[::4, ::4]]
        colour = _flat_colour(pixels, FLAT_LEVELS)
        if colour is None:
            return False
        for overlap in self._layout.overlaps:
            if view in overlap.views and set(overlap.views) <= small.keys():
                own, other = self._layout.shared(overlap, small)[:: 1 if view == overlap.views[0] else -1]
                is_flat = _flat_colour(own[overlap.mask], FLAT_LEVELS) is not None
                if is_flat and _flat_colour(other[overlap.mask], MOTION_LEVELS, share=0.6) is None:
                    return True
        return is_blank(small[view][self._layout.footprints[view].covered][:, None])

    def _has_changed(self, view: int, grey: np.ndarray) -> bool:
        if view not in self._unchanged_since:
            return True
        changed = (cv2.absdiff(grey, self._unchanged_since[view]) > NOISE_LEVELS) & self._judged[view]
        return bool(changed.sum() >= LEAST_CHANGED_CELLS)

    def _neighbour_sees_motion(self, view: int, changes: Mapping[int, np.ndarray]) -> bool:
        for overlap in self._layout.overlaps:
            if view in overlap.views and set(overlap.views) <= changes.keys():
                side = overlap.views.index(view)
                judged = overlap.mask & self._layout.shared(overlap, self._judged)[side]
                moving = (self._layout.shared(overlap, changes)[1 - side] > MOTION_LEVELS) & judged
                # A change of nearly everything is the neighbour's own: its exposure, or a shake.
                if LEAST_MOVING_CELLS <= moving.sum() < judged.sum() / 2:
                    return True
        return False


def _flat_colour(pixels: np.ndarray, levels: int, share: float = FLAT_SHARE) -> np.ndarray | None:
    """The colour that most of the pixels (N, 3) are within `levels` of, if there is one."""
    if not len(pixels):
        return None
    colour = np.sort(pixels, axis=0, kind="stable")[len(pixels) // 2].astype(float)
    near = cv2.inRange(pixels[:, None], colour - levels, colour + levels)
    return colour if cv2.countNonZero(near) >= share * len(pixels) else None
