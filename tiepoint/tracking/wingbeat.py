"""Tell a bird from an aircraft by its wingbeat: its span and area change from moment to moment.

Neither changes when a rigid thing rolls, and both change slowly when it turns or comes nearer.
"""

from collections import deque
from typing import NamedTuple

import cv2
import numpy as np

RADII_PX = (12, 24, 48)  # Of the windows in which the whole outline is sought.
NOISE_FLOOR = 0.35  # Grey levels.
MOST_NOISE = 0.2  # Of its contrast. A fainter speck has no outline to judge.
LAGS_S = (0.06, 0.16, 0.3)  # Several, since any one is a whole beat of some bird.
LONGEST_LAG_S = 0.6
MASS_WEIGHT = 0.43  # Beside the span. A glint changes the mass of a rigid thing.
RIGID_CHANGE = 0.2  # What blur, rotors and compression do to a rigid thing, as a sum of log ratios.
NOISE_CHANGE = 1.1  # And what noise adds, at a signal-to-noise ratio of one.
BEATING_SHARE = 0.2  # Birds glide between beats.
LEAST_COMPARED = 6
_TOUCHING = np.ones((3, 3), np.uint8)


class Outline(NamedTuple):
    """The logarithms of its span and of its summed contrast, and the noise as a share of its contrast."""

    span: float
    mass: float
    noise: float

    def differs_from(self, other: "Outline") -> bool:
        """By more than a rigid thing would."""
        change = abs(self.span - other.span) + MASS_WEIGHT * abs(self.mass - other.mass)
        return bool(change > RIGID_CHANGE + NOISE_CHANGE * max(self.noise, other.noise))


class Wingbeat:
    def __init__(self) -> None:
        self._recent: deque[tuple[float, Outline]] = deque(maxlen=64)
        self._compared = 0
        self._beats = 0
        self._unclear = 0

    @property
    def evidence(self) -> float:
        """Above zero for a bird. A speck that is seldom seen whole is part of something larger."""
        if self._compared < max(LEAST_COMPARED, self._unclear):
            return 0.0
        return self._beats - BEATING_SHARE * self._compared

    def step(self, time_s: float, grey: np.ndarray, xy: np.ndarray) -> None:
        now = outline_at(grey, xy)
        if now is None or now.noise > MOST_NOISE:
            self._unclear += 1
            return
        while self._recent and time_s - self._recent[0][0] > LONGEST_LAG_S:
            self._recent.popleft()
        if self._recent and time_s - self._recent[0][0] >= LAGS_S[0]:
            earlier = (
                min(self._recent, key=lambda each: abs(time_s - lag_s - each[0]))[1] for lag_s in LAGS_S
            )
            self._compared += 1
            self._beats += any(now.differs_from(before) for before in earlier)
        self._recent.append((time_s, now))


def outline_at(grey: np.ndarray, xy: np.ndarray) -> Outline | None:
    """Of the whole thing that differs from its background there. None if it does not stand alone."""
    x, y = np.rint(xy).tolist()
    for radius in RADII_PX:
        side = 2 * radius + 1
        window = cv2.GaussianBlur(
            cv2.getRectSubPix(grey, (side, side), (x, y), patchType=cv2.CV_32F), (5, 5), 0.7
        )
        rim = np.sort(np.concatenate([window[0], window[-1], window[:, 0], window[:, -1]]))
        background = rim[2 * side]
        contrast = np.abs(window - background)
        noise = float(np.sort(np.abs(rim - background))[3 * side]) + NOISE_FLOOR
        middle = slice(radius - 2, radius + 3)
        _, peak, _, (column, row) = cv2.minMaxLoc(contrast[middle, middle])
        threshold = max(peak / 5, 2 * noise)
        if peak < 1.5 * threshold:
            continue
        parts = cv2.dilate((contrast > threshold).view(np.uint8), _TOUCHING)
        _, parts, _, (left, top, width, height) = cv2.floodFill(
            parts, None, (radius - 2 + column, radius - 2 + row), 2, flags=8
        )
        if min(left, top) > 0 and max(left + width, top + height) < side:
            return _measured(np.maximum(contrast - threshold / 2, 0) * (parts == 2), noise)
    return None


def _measured(weights: np.ndarray, noise: float) -> Outline:
    moments = cv2.moments(weights)
    across, down, both = (moments[name] / moments["m00"] for name in ("mu20", "mu02", "mu11"))
    longest_variance = (across + down) / 2 + np.hypot((across - down) / 2, both)
    return Outline(np.log(longest_variance + 1e-3) / 2, np.log(moments["m00"]), noise / weights.max())
