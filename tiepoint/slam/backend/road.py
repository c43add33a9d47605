"""One camera's scale along its path, from the road that it has seen."""

import numpy as np

from tiepoint.core.poses import relative
from tiepoint.slam.backend.ground import LEVEL_MOUNTS, MOUNTS, smooth_scales, step_in_heights
from tiepoint.slam.backend.pose_graph import rescale
from tiepoint.slam.map import Keyframe, Map
from tiepoint.slam.sensor import Sensor

LEAST_ROAD_SHARE = 0.6  # Of the keyframes, for a road at an unknown height.
LEAST_METRIC_SHARE = 0.4  # Of the keyframes, for a claim of metres.
LEAST_METRIC_STEPS = 3
AGREEMENT = 0.1  # Measurements of the scale that differ by less confirm each other.
MOST_DRIFT = 0.003  # Of the scale, from one keyframe to the next.
MOUNT_STEPS = 8  # So many measurements settle which way up the camera is.
# How often, for each sight of the road, a plane may be seen beside the camera. A picture that is taller than
# it is wide often comes from a camera on its side.
WALL_SHARE = 2.0
PORTRAIT_WALL_SHARE = 0.25
PATIENCE = 10  # Keyframes. After so many without a road, it is looked for only that often.


class RoadScale:
    """Without `height_m`, the camera's height is the unit, and may not even be constant."""

    def __init__(self, world: Map, sensor: Sensor, height_m: float | None, reach: int) -> None:
        self.is_metric = False
        self.may_be_wall = False
        self.legs: set[int] = set()
        """Those whose unit the road has measured."""
        self._world = world
        self._sensor = sensor
        self.height_m = height_m
        self._reach = reach
        self._first = len(world.keyframes)
        self._grey = np.empty((0, 0), np.uint8)
        # For each way up that is still possible: each keyframe's step from the last, in camera heights.
        self._steps: dict[int, list[float]] = {n: [] for n in range(len(MOUNTS) if height_m else 1)}
        self._scales = np.ones(0)
        self._positions = np.zeros((0, 3))
        self._newest: tuple[Keyframe, float] | None = (
            None  # With its scale times its unit, which loops leave be.
        )

    def add(self, keyframe: Keyframe, grey: np.ndarray) -> None:
        for mount, steps in self._steps.items():
            del steps[keyframe.number - self._first :]  # Their keyframes have been freed.
            steps.append(self._measure(keyframe, grey, mount))
        self._grey = grey.copy()
        if self.height_m:
            self._update()

    @property
    def gain(self) -> float:
        """Metres to the map's unit at the newest keyframe, or 1 while they are unknown."""
        return self._newest[1] / self._newest[0].unit if self._newest and self.is_metric else 1.0

    def in_metres(self, points: np.ndarray) -> np.ndarray:
        """Points of the map near the camera."""
        if not self.is_metric or not self._newest:
            return points
        if self._first:
            return self.gain * points
        return self._positions[-1] + self.gain * (points - self._newest[0].position)

    def finish(self) -> None:
        """Bring the map to the road's scale, if there is a road. A saved map keeps its shape."""
        if len(self._world.keyframes) - self._first < 2 or not self._update():
            return
        if self._first:
            self._world.move(np.diag([*[self.gain] * 3, 1]) @ self._world.poses())
        else:
            rescale(self._world, self._scales)

    def _measure(self, keyframe: Keyframe, grey: np.ndarray, mount: int) -> float:
        steps = self._steps[mount]
        if keyframe.is_anchor or not steps:
            return np.nan
        if len(steps) > PATIENCE and len(steps) % PATIENCE and np.isnan(steps[-PATIENCE:]).all():
            return np.nan
        step = relative(
            self._world.keyframes[keyframe.number - 1].world_from_camera, keyframe.world_from_camera
        )
        length = np.linalg.norm(step[:3, 3])
        if length < 1e-3 * keyframe.depth:
            return np.nan
        recent = self._units(steps[-self._reach :], len(steps))
        # After three failures in a row, the guess may be what is wrong.
        has_guess = not keyframe.starts_scale and np.isfinite(recent[-3:]).any()
        guess = float(length * np.nanmedian(recent)) if has_guess else None
        return step_in_heights(self._sensor.camera, self._grey, grey, step, guess, MOUNTS[mount])

    def _units(self, steps: list[float], end: int) -> np.ndarray:
        """Camera heights to the map's unit, by each of the steps that end with keyframe `end - 1`."""
        numbers = np.arange(end - len(steps) - 1, end).clip(0) + self._first
        lengths = np.linalg.norm(np.diff(self._world.poses(numbers.tolist())[:, :3, 3], axis=0), axis=1)
        return np.array(steps) / lengths.clip(1e-12)

    def _update(self) -> bool:
        """Estimate each keyframe's scale. A part that never saw the road takes its neighbours'."""
        keyframes = self._world.keyframes[self._first :][: len(next(iter(self._steps.values())))]
        starts = [row for row, keyframe in enumerate(keyframes) if keyframe.starts_scale and row > 1]
        by_mount = {
            mount: [_confirmed(part) for part in np.split(self._units(steps, len(steps)), starts)]
            for mount, steps in self._steps.items()
        }
        counts = {mount: np.isfinite(np.concatenate(parts)).sum() for mount, parts in by_mount.items()}
        mount = max((each for each in counts if each < LEVEL_MOUNTS), key=counts.__getitem__)
        # A plane beside the camera is a wall or, if the camera lies on its side, the road.
        beside = max((count for each, count in counts.items() if each >= LEVEL_MOUNTS), default=0)
        is_portrait = self._grey.shape[0] > self._grey.shape[1]
        self.may_be_wall = bool(beside > counts[mount] * (PORTRAIT_WALL_SHARE if is_portrait else WALL_SHARE))
        if counts[mount] >= MOUNT_STEPS and not self.may_be_wall:
            self._steps = {mount: self._steps[mount]}
        scales = np.concatenate([self._smooth(part) for part in by_mount[mount]])
        known = np.flatnonzero(np.isfinite(scales))
        is_seen = counts[mount] >= max(LEAST_METRIC_STEPS, LEAST_METRIC_SHARE * (len(keyframes) - 1))
        is_seen = is_seen and not self.may_be_wall
        self.is_metric = bool(self.height_m and is_seen)
        self.legs = {keyframes[row].leg for row in known} if is_seen else set()
        if not len(known) or not is_seen:
            return False
        self._scales = np.interp(np.arange(len(scales)), known, scales[known]) * (self.height_m or 1)
        scale = np.median(self._scales) if self._first else self._scales[-1]
        self._newest = keyframes[-1], float(scale * keyframes[-1].unit)
        positions = np.array([keyframe.position for keyframe in keyframes])
        moves = np.diff(positions, axis=0, prepend=positions[:1]) * self._scales[:, None]
        self._positions = positions[0] + moves.cumsum(axis=0)
        return True

    def _smooth(self, measured: np.ndarray) -> np.ndarray:
        smooth = smooth_scales(measured, self._reach)
        if smooth is None or not (self.height_m or _is_drive(measured, smooth)):
            return np.full(len(measured), np.nan)
        return smooth


def _confirmed(units: np.ndarray) -> np.ndarray:
    """NaN for those that no neighbour repeats. The map's own scale drifts slowly, and a chance match not."""
    known = np.flatnonzero(np.isfinite(units))
    agrees = np.pad(np.abs(np.diff(np.log(units[known]))) < AGREEMENT, 1)
    confirmed = np.full(len(units), np.nan)
    rows = known[(agrees[:-1] | agrees[1:])[: len(known)]]
    confirmed[rows] = units[rows]
    return confirmed


def _is_drive(measured: np.ndarray, smooth: np.ndarray) -> bool:
    """Whether the camera keeps one height: the road is nearly always seen, and the scale that it implies
    changes no faster than scale drift would. Under a climbing drone it changes faster.
    """
    asked = np.abs(np.diff(np.log(smooth))).sum()
    return bool(np.isfinite(measured).mean() >= LEAST_ROAD_SHARE and asked <= MOST_DRIFT * len(smooth))
