"""Evidence that the lens is not the one that the map was made with, or no lens that can be modelled."""

import numpy as np

from tiepoint.slam.map import Observations
from tiepoint.slam.sensor import Sensor

LEAST_LANDMARKS = 80
LEAST_SHIFT_PX = 2.4  # At the picture's edge. A young map's own errors can look like a smaller zoom.
# Of the cost. Blur and a rolling shutter let a zoom explain up to a sixth of it, by chance and either way.
SUSPECT_SHARE = 0.22
CERTAIN_SHARE = 0.65  # Summed over views in a row.
LEAST_FITTING = 0.75  # Of the landmarks. Someone who comes nearer magnifies only a part of the view.
NARROWEST_FULL_TURN = 1.9  # The image's width over its height.


class ZoomCheck:
    """A zoom magnifies near and far landmarks alike, which no step of the camera does."""

    def __init__(self, sensor: Sensor) -> None:
        self._sensor = sensor
        self._evidence = 0.0  # Negative for a zoom outwards.

    def has_zoomed(self, pose: np.ndarray, twist: np.ndarray, points: np.ndarray, seen: Observations) -> bool:
        """Whether a zoom explains most of this view's errors, or much of those of several views in a row."""
        before, self._evidence = self._evidence, 0
        if len(seen) < LEAST_LANDMARKS:
            return False
        zoom, share, fitting = self._sensor.zoom(pose, twist, points, seen.measured)
        shift_px = abs(zoom) * max(self._sensor.camera.cx, self._sensor.camera.cy)
        if shift_px < LEAST_SHIFT_PX or share < SUSPECT_SHARE or fitting < LEAST_FITTING:
            return False
        self._evidence = np.copysign(share, zoom) + (before if zoom * before > 0 else 0)
        return abs(self._evidence) > CERTAIN_SHARE


def shows_full_turn(grey: np.ndarray) -> bool:
    """Whether the right edge goes on at the left one, as in a 360-degree camera's picture."""
    height, width = grey.shape
    columns = grey[:, [-2, -1, 0, 1, width // 4, width // 2]].astype(float)
    before, across, after, *far = np.abs(np.diff(columns - columns.mean(axis=0))).mean(axis=0)
    return bool(width >= NARROWEST_FULL_TURN * height and across < min(before + after, min(far) / 2))
