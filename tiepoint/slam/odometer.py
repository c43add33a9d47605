"""The default method: follow corners, locate each frame against their landmarks, and adjust a window."""

from dataclasses import replace

import cv2
import numpy as np

from tiepoint.core.camera import Camera
from tiepoint.core.poses import from_vector, relative, to_vector, transform
from tiepoint.core.two_view import rotation_between, step_between, triangulate
from tiepoint.features.corners import high_pass
from tiepoint.features.disparity import RowMatcher
from tiepoint.slam.ground import step_in_heights
from tiepoint.slam.map import Keyframe, Observations
from tiepoint.slam.odometry_settings import OdometrySettings
from tiepoint.slam.sensor import Sensor
from tiepoint.slam.tracks import flow, fresh_corners
from tiepoint.slam.trajectory import KeyframeTrajectory, Segment
from tiepoint.slam.window import Window

RETRY_S = 0.25  # For this long, a lost camera looks for its old tracks before it starts new ones.
KEPT_SHARE = 0.55
MOST_WAITING = 30
NEAREST_SHARE = 0.15  # The largest disparity, as a share of the image's width.
START_DEPTH = 10.0
_AT_REST = np.zeros(3)


class Odometer:
    """For one camera, or with `baseline_m` for a rectified pair. The world is the first camera."""

    def __init__(
        self,
        camera: Camera,
        settings: OdometrySettings,
        *,
        baseline_m: float | None = None,
        offset_px: float = 0,
        height_m: float | None = None,
    ) -> None:
        self._sensor, self._settings = Sensor(camera, baseline_m or 1, settings.mapping), settings
        self._offset_px, self._height_m = offset_px, None if baseline_m else height_m or 1
        self._window, self._trajectory = (
            Window(self._sensor),
            KeyframeTrajectory(settings.ground_keyframes, bool(height_m)),
        )
        self._random = np.random.default_rng(settings.mapping.seed)
        self.tracks = Observations.none()
        self._sought = self._paired = 0
        self._waiting: list[tuple[int, Observations]] = []  # Frames since the keyframe, to be located again.
        self._time, self._pose, self._velocity = -np.inf, np.eye(4), np.zeros(6)
        self._moved_at, self._depth = -np.inf, START_DEPTH
        self._coasting = 0.0, np.zeros(6)  # When a lost camera began new tracks, and its velocity then.
        self._image = self._keyframe_image = np.empty((0, 0), np.uint8)

    @property
    def is_metric(self) -> bool:
        return self._trajectory.trusts_road and any(
            np.isfinite(each.metres) for each in self._trajectory.segments
        )

    @property
    def paired_share(self) -> float:
        """Of the points looked for in the right view, those found."""
        return self._paired / max(self._sought, 1)

    def step(self, time: float, grey: np.ndarray, right: np.ndarray | None = None) -> tuple[np.ndarray, bool]:
        """The live `world_from_camera`, and whether it was measured. A lost camera keeps its velocity."""
        image = high_pass(grey)
        if len(self.tracks) and not cv2.norm(image, self._image, cv2.NORM_INF):
            return self._record(self._pose), True
        coasted_s = time - self._time if len(self.tracks) or self._velocity.any() else 0
        guess = self._pose @ from_vector(self._velocity * min(coasted_s, self._settings.mapping.patience_s))
        seen = self._follow(image, guess)
        pose, seen, starts_scale = self._locate(seen, time)
        if pose is None:
            return self._lost(time, guess, image, grey, right)
        if self._is_keyframe(seen) or starts_scale:
            pose = self._add_keyframe(Keyframe(pose, seen, False), image, grey, right, starts_scale)
        else:
            self.tracks = seen
            self._waiting = [
                *self._waiting[-MOST_WAITING:],
                (len(self._trajectory.segments[-1].frames), seen),
            ]
        if time > self._time:
            self._velocity = to_vector(relative(self._pose, pose)) / (time - self._time)
        self._time, self._pose, self._image = time, pose, image
        return self._record(pose), True

    def finish(self) -> np.ndarray:
        """Every frame's final `world_from_camera`, (N, 4, 4)."""
        return self._trajectory.finish()

    def _follow(self, image: np.ndarray, guess: np.ndarray) -> Observations:
        tracks, window, camera = self.tracks, self._window, self._sensor.camera
        if not len(tracks):
            return tracks
        points = transform(self._pose, window.rays(tracks) * self._depth)
        points = np.where(window.placed(tracks)[:, None], window.world.points[tracks.ids], points)
        xy = flow(self._image, image, tracks.xy, camera.project(transform(np.linalg.inv(guess), points)), 2)
        if np.isfinite(xy[:, 0]).mean() < 0.5:
            unguided = flow(self._image, image, tracks.xy, tracks.xy, 4)
            xy = np.where(np.isfinite(xy), xy, unguided)
        found = np.isfinite(xy[:, 0])
        return Observations(tracks.ids[found], xy[found], self._measure(xy[found], None))

    def _locate(self, seen: Observations, time: float) -> tuple[np.ndarray | None, Observations, bool]:
        """The pose, the tracks that agree with it, and whether it begins a scale of its own."""
        window, least = self._window, self._settings.mapping.least_inliers
        if len(seen) < least:
            return None, seen, False
        placed = window.placed(seen)
        points = window.world.points[seen.ids[placed]]
        found = self._sensor.search(points, seen.measured[placed], self._random)
        if found and found[1].sum() >= max(least, 0.3 * len(points)):
            self._moved_at = time
            self._depth = float(np.median(np.linalg.norm(points - found[0][:3, 3], axis=1)))
            return found[0], seen[~np.isin(seen.ids, seen.ids[placed][~found[1]])], False
        return self._from_two_views(seen, time)

    def _from_two_views(
        self, seen: Observations, time: float
    ) -> tuple[np.ndarray | None, Observations, bool]:
        """With no landmarks in view the camera only turns, until there is parallax enough to make some."""
        keyframe, (old, new) = self._window.latest, self._rays_since_keyframe(seen)
        turn, parallax = rotation_between(old, new)
        if np.degrees(parallax) < self._settings.keyframe_parallax_deg / 3:
            return keyframe.world_from_camera @ turn, seen, False
        found = step_between(old, new, 1 / self._sensor.camera.fx)
        if found is None or found[1].sum() < max(self._settings.mapping.least_inliers, len(seen) / 2):
            return None, seen, False
        step, agree = found
        distance = np.linalg.norm(self._coasting[1][:3]) * (time - self._coasting[0])
        if not distance or time - self._moved_at > self._settings.mapping.patience_s:
            points, *_ = triangulate(np.eye(4), old[agree], step, new[agree])
            distance = self._depth / np.median(np.linalg.norm(points, axis=1))
        step[:3, 3] *= distance
        self._window.world.points[seen.ids] = np.nan
        keyframe.is_anchor = True
        return keyframe.world_from_camera @ step, seen[agree], True

    def _is_keyframe(self, seen: Observations) -> bool:
        if len(seen) < KEPT_SHARE * len(self._window.latest.observations):
            return True
        return bool(
            np.degrees(rotation_between(*self._rays_since_keyframe(seen))[1])
            > self._settings.keyframe_parallax_deg
        )

    def _add_keyframe(
        self,
        keyframe: Keyframe,
        image: np.ndarray,
        grey: np.ndarray,
        right: np.ndarray | None,
        starts_scale: bool,
    ) -> np.ndarray:
        window, rows = self._window, None if right is None else RowMatcher(grey, right)
        previous = None if keyframe.is_anchor else window.latest
        keyframe.observations = replace(
            keyframe.observations, measured=self._measure(keyframe.observations.xy, rows)
        )
        window.add(keyframe)
        segment = Segment(keyframe, starts_scale)
        if previous:
            self._locate_waiting(previous)
            segment.metres = self._measure_road(
                relative(previous.world_from_camera, keyframe.world_from_camera), grey, starts_scale
            )
        corners = fresh_corners(grey, keyframe.observations.xy, self._settings.keypoints)
        window.start_tracks(corners, self._measure(corners, rows))
        self._trajectory.add(segment)
        self.tracks, self._waiting, self._keyframe_image = keyframe.observations, [], grey
        self._coasting = 0.0, np.zeros(6)
        return keyframe.world_from_camera

    def _locate_waiting(self, previous: Keyframe) -> None:
        frames = self._trajectory.segments[-1].frames
        for number, seen in self._waiting:
            seen = seen[self._window.placed(seen)]
            if len(seen) >= self._settings.mapping.least_inliers:
                guess = previous.world_from_camera @ frames[number]
                pose, _ = self._sensor.refine(guess, self._window.world.points[seen.ids], seen.measured)
                frames[number] = relative(previous.world_from_camera, pose)

    def _measure_road(self, step: np.ndarray, grey: np.ndarray, starts_scale: bool) -> float:
        """Metres to the map's unit, or NaN."""
        distance = float(np.linalg.norm(step[:3, 3]))
        if not self._height_m or distance < 1e-3 * self._depth:
            return np.nan
        # After three failures in a row, the guess may be what is wrong.
        has_guess = not starts_scale and any(
            np.isfinite(each.metres) for each in self._trajectory.segments[-3:]
        )
        guess = (
            distance * self._trajectory.metres / self._height_m
            if has_guess and self._trajectory.metres
            else None
        )
        return (
            step_in_heights(self._sensor.camera, self._keyframe_image, grey, step, guess)
            * self._height_m
            / distance
        )

    def _lost(
        self, time: float, guess: np.ndarray, image: np.ndarray, grey: np.ndarray, right: np.ndarray | None
    ) -> tuple[np.ndarray, bool]:
        least, is_first = self._settings.mapping.least_inliers, not self._trajectory.segments
        may_restart = time - self._time > RETRY_S or len(self.tracks) < least
        if is_first or (
            may_restart and len(fresh_corners(grey, np.empty((0, 2)), self._settings.keypoints)) >= least
        ):
            self._add_keyframe(Keyframe(guess, Observations.none(), True), image, grey, right, False)
            if time - self._moved_at > self._settings.mapping.patience_s:
                self._velocity = np.zeros(6)
            self._time, self._pose, self._image, self._coasting = time, guess, image, (time, self._velocity)
        return self._record(guess), is_first and len(self.tracks) >= least

    def _record(self, pose: np.ndarray) -> np.ndarray:
        self._trajectory.segments[-1].frames.append(relative(self._window.latest.world_from_camera, pose))
        return self._trajectory.live(pose)

    def _rays_since_keyframe(self, seen: Observations) -> tuple[np.ndarray, np.ndarray]:
        old = self._window.latest.observations
        return self._window.rays(old[np.isin(old.ids, seen.ids)]), self._window.rays(seen)

    def _measure(self, xy: np.ndarray, rows: RowMatcher | None) -> np.ndarray:
        measured = self._sensor.measure(xy, np.zeros(len(xy)), _AT_REST)
        if rows:
            measured[:, 2] = rows.disparities(xy, 0, NEAREST_SHARE * rows.greys[0].shape[1]) + self._offset_px
            self._sought += len(xy)
            self._paired += int(np.isfinite(measured[:, 2]).sum())
        return measured
