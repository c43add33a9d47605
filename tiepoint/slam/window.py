"""The sliding window: place new landmarks, adjust the latest keyframes, and drop what does not fit."""

from dataclasses import replace

import numpy as np

from tiepoint.core.poses import transform
from tiepoint.core.two_view import triangulate
from tiepoint.slam.adjust import adjust
from tiepoint.slam.map import Keyframe, Map, Observations
from tiepoint.slam.sensor import INLIER_SIGMAS, Sensor

HELD = 2
LEAST_PARALLAX_PX = 2.0
LEAST_DISPARITY_PX = 1.0
MOST_MISS_PX = 2.0
ITERATIONS = 2


class Window:
    def __init__(self, sensor: Sensor) -> None:
        self.world, self._sensor = Map(), sensor

    @property
    def latest(self) -> Keyframe:
        return self.world.keyframes[-1]

    def rays(self, seen: Observations) -> np.ndarray:
        rays = self._sensor.camera.lift(seen.measured[:, :2], np.ones(len(seen)))
        return rays / np.linalg.norm(rays, axis=1, keepdims=True)

    def placed(self, seen: Observations) -> np.ndarray:
        return np.isfinite(self.world.points[seen.ids, 0])

    def add(self, keyframe: Keyframe) -> None:
        """Tracks on traffic leave the keyframe here: they miss their epipolar line, or their landmark."""
        keyframes, free = self.world.keyframes, self._sensor.settings.window
        kept = [] if keyframe.is_anchor else keyframes[-(free + HELD - 1) :]
        for old in keyframes[: len(keyframes) - len(kept)]:
            old.observations = Observations.none()
        self._place_by_disparity(keyframe, keyframe.observations)
        self._triangulate(keyframe, kept)
        self.world.keyframes = keyframes = [*kept, keyframe]
        if kept:
            adjust(self.world, keyframes[-free:], keyframes[:-free], self._sensor, ITERATIONS)
        seen = keyframe.observations
        errors = self._sensor.errors(keyframe.world_from_camera, self.world.points[seen.ids], seen.measured)
        keyframe.observations = seen[np.linalg.norm(errors, axis=1) <= INLIER_SIGMAS]

    def start_tracks(self, xy: np.ndarray, measured: np.ndarray) -> None:
        self._forget_old_landmarks()
        new = Observations(self.world.add_landmarks(np.full((len(xy), 3), np.nan)), xy, measured)
        self._place_by_disparity(self.latest, new)
        self.latest.observations += new

    def _forget_old_landmarks(self) -> None:
        """Those in the window are numbered anew, in their order, so that memory does not grow."""
        world = self.world
        kept = np.unique(np.concatenate([keyframe.observations.ids for keyframe in world.keyframes]))
        for keyframe in world.keyframes:
            keyframe.observations = replace(
                keyframe.observations, ids=np.searchsorted(kept, keyframe.observations.ids)
            )
        world.points, world.count = world.points[kept], len(kept)

    def _place_by_disparity(self, keyframe: Keyframe, seen: Observations) -> None:
        new = seen[~self.placed(seen) & (seen.measured[:, 2] > LEAST_DISPARITY_PX)]
        self.world.points[new.ids] = transform(keyframe.world_from_camera, self._sensor.lift(new.measured))

    def _triangulate(self, keyframe: Keyframe, earlier: list[Keyframe]) -> None:
        """Each track without a landmark is set against the oldest keyframe that saw it."""
        seen, focal = keyframe.observations, self._sensor.camera.fx
        waiting, sound = ~self.placed(seen), np.ones(len(seen), bool)
        for old in earlier:
            _, own, other = np.intersect1d(
                seen.ids, old.observations.ids, assume_unique=True, return_indices=True
            )
            own, other = own[waiting[own]], other[waiting[own]]
            waiting[own] = False
            rays = self.rays(old.observations[other]), self.rays(seen[own])
            points, parallax, miss = triangulate(
                old.world_from_camera, rays[0], keyframe.world_from_camera, rays[1]
            )
            sound[own] = (miss * focal < MOST_MISS_PX) & (parallax * focal > -MOST_MISS_PX)
            ready = sound[own] & (parallax * focal > LEAST_PARALLAX_PX)
            self.world.points[seen.ids[own[ready]]] = points[ready]
        keyframe.observations = seen[sound]
