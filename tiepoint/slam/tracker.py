"""Locate each frame against the keyframes that see most of the same scene, and grow the map."""

from dataclasses import replace

import numpy as np

from tiepoint.core.pixels import sample
from tiepoint.core.poses import angle_rad, relative, to_vector, transform
from tiepoint.features.corners import cell_side_px, cells, in_view, klt, one_per_cell
from tiepoint.features.matching import match_mutual
from tiepoint.slam.adjust import adjust
from tiepoint.slam.map import Keyframe, Map, Observations
from tiepoint.slam.results import TrackingResult
from tiepoint.slam.sensor import Sensor
from tiepoint.slam.view import View

NEIGHBOURS = 2
WITH_IMAGES = 24
HELD = 6  # Keyframes that anchor an adjustment. More would slow a long run down.
RELOCATION_TRIES = 4
STEADY_RAD = 0.015
FRESH_S = 0.5
YOUNG_MAP_FRAMES = 5  # A map that is lost sooner is not worth waiting for.
YOUNG_MAP_KEYFRAMES = 4  # Until it has these, a map with few landmarks takes any that it can get.


class MapTracker:
    """Call `locate` for a frame, decide what moves in it, and then call `keep`."""

    def __init__(self, sensor: Sensor) -> None:
        self.sensor, self.world = sensor, Map()
        self.neighbours: list[Keyframe] = []
        self._settings = sensor.settings
        self._random = np.random.default_rng(sensor.settings.seed)
        self._recent: list[Keyframe] = []  # Those with images, the last used last.
        self._last = TrackingResult(np.eye(4), Observations.none())
        self._last_image: np.ndarray | None = None
        self._step, self._angular_velocity = np.eye(4), np.zeros(3)
        self._tracked_at, self._keyframe_at, self._frames_on_map = -np.inf, -np.inf, 0

    def locate(self, view: View) -> TrackingResult:
        return replace(self._locate(view), neighbours=self.neighbours)

    def _locate(self, view: View) -> TrackingResult:
        """A rough pose from the last frame, or else from descriptors; then an exact one from keyframes."""
        if steady := self._if_steady(view):
            return steady
        rough = self._from_last_frame(view)
        self._angular_velocity = np.zeros(3)
        if rough and view.time_s > self._tracked_at:
            step = relative(self._last.world_from_camera, rough.world_from_camera)
            self._angular_velocity = to_vector(step)[3:] / (view.time_s - self._tracked_at)
            rough = TrackingResult(
                rough.world_from_camera,
                replace(rough.observations, measured=self._measure(view, rough.observations.xy)),
            )
        for guess in [rough.world_from_camera] if rough else self._relocate(view):
            self.neighbours = self._choose_neighbours(guess, view)
            exact = self._from_keyframes(view, guess)
            # Under heavy blur only the last frame still looks alike.
            if exact and (not rough or 3 * len(exact.observations) >= len(rough.observations)):
                return exact
        return rough or TrackingResult(self._last.world_from_camera, Observations.none())

    def keep(self, view: View, located: TrackingResult, static: np.ndarray) -> TrackingResult:
        """Take the frame in. Only what lies in the mask `static` is used."""
        seen = located.observations[sample(static, located.observations.xy)]
        if len(seen) < len(located.observations):
            refined = self.sensor.refine(
                located.world_from_camera, self.world.points[seen.ids], seen.measured
            )
            located = self._if_enough(refined, seen) or TrackingResult(
                self._last.world_from_camera, Observations.none()
            )
        is_tracked = len(located.observations) > 0
        starts_map = not is_tracked and (
            self._frames_on_map < YOUNG_MAP_FRAMES
            or view.time_s - self._tracked_at > self._settings.patience_s
        )
        # Looking for new corners can wait a few frames, unless landmarks are being lost.
        is_young = is_tracked and len(self._recent) < YOUNG_MAP_KEYFRAMES
        is_thin = is_young and len(located.observations) < 2 * self._settings.least_inliers
        is_due = (
            is_thin
            or self._frames_on_map % 3 == 0
            or len(located.observations) < 0.9 * len(self._last.observations)
        )
        if (is_tracked and is_due) or starts_map:
            grid = cell_side_px(view.grey, self._settings.cells)
            corners = one_per_cell(view.corners[sample(static, view.corners)], grid)
            corners = corners[view.depths_at(corners) > 0]
            new = corners[~np.isin(cells(corners, grid), cells(located.observations.xy, grid))]
            enough = max(self._settings.keyframe_share * len(corners), self._settings.least_inliers)
            if len(new) >= (self._settings.least_inliers / 2 if is_thin else enough):
                located = self._add_keyframe(view, located, new, static, starts_map)
        if len(located.observations):
            self._tracked_at, self._frames_on_map = view.time_s, 1 if starts_map else self._frames_on_map + 1
        runs_on = len(self._last.observations) and len(located.observations)
        self._step = (
            relative(self._last.world_from_camera, located.world_from_camera) if runs_on else np.eye(4)
        )
        self._last, self._last_image = located, view.high_passed
        return located

    def _if_steady(self, view: View) -> TrackingResult | None:
        """A camera that turns slowly and evenly is where its last step says, which saves the rough pose."""
        turn = to_vector(self._step)[3:]
        if (
            not len(self._last.observations)
            or np.linalg.norm(turn) > STEADY_RAD
            or view.time_s <= self._tracked_at
        ):
            return None
        guess, self._angular_velocity = (
            self._last.world_from_camera @ self._step,
            turn / (view.time_s - self._tracked_at),
        )
        self.neighbours = self._choose_neighbours(guess, view)
        exact = self._from_keyframes(view, guess)
        if exact is None or len(exact.observations) < 0.8 * len(self._last.observations):
            return None
        return exact if angle_rad(relative(guess, exact.world_from_camera)) < STEADY_RAD else None

    def _from_last_frame(self, view: View) -> TrackingResult | None:
        if self._last_image is None:
            return None
        guess = self._last.world_from_camera @ self._step
        seen = self._find(view, guess, self._last_image, self._last.observations, levels=3)
        return self._if_enough(
            self.sensor.search(self.world.points[seen.ids], seen.measured, self._random), seen
        )

    def _from_keyframes(self, view: View, guess: np.ndarray) -> TrackingResult | None:
        seen = Observations.none()
        for keyframe in self.neighbours:
            if keyframe.image is not None:
                wanted = keyframe.observations[~np.isin(keyframe.observations.ids, seen.ids)]
                seen += self._find(view, guess, keyframe.image, wanted, levels=1)
        return self._if_enough(self.sensor.refine(guess, self.world.points[seen.ids], seen.measured), seen)

    def _relocate(self, view: View) -> list[np.ndarray]:
        """Poses that descriptors suggest, best first, from the latest keyframes and a few others."""
        count = min(RELOCATION_TRIES, len(self._recent))
        tried = [
            *self.neighbours,
            *(self._recent[n] for n in self._random.permutation(len(self._recent))[:count]),
        ]
        measured = self._measure(view, view.keypoints.xy)
        guesses = []
        for keyframe in dict.fromkeys(tried):
            if keyframe.place is None:
                continue
            keypoints, points = keyframe.place
            pairs = match_mutual(keypoints.descriptors, view.keypoints.descriptors)
            points = transform(keyframe.world_from_camera, points[pairs[:, 0]])
            if found := self.sensor.search(points, measured[pairs[:, 1]], self._random):
                guesses.append(found)
        return [pose for pose, _ in sorted(guesses, key=lambda found: -found[1].sum())[:2]]

    def _find(
        self, view: View, guess: np.ndarray, image: np.ndarray, wanted: Observations, levels: int
    ) -> Observations:
        """Look in the view for landmarks that were seen in another image."""
        expected = self._pixels(guess, wanted)
        visible = in_view(expected, view.grey)
        xy, found = klt(image, view.high_passed, wanted.xy[visible], expected[visible], levels)
        xy = xy[found]
        return Observations(wanted.ids[visible][found], xy, self._measure(view, xy))

    def _choose_neighbours(self, guess: np.ndarray, view: View) -> list[Keyframe]:
        """One by one, the keyframe that adds most landmarks in view. An older one wins a near tie."""
        candidates, camera_from_world = {}, np.linalg.inv(guess)
        for keyframe in sorted(self._recent, key=lambda each: each.observations.ids[-1]):
            ids = keyframe.observations.ids
            xy = self.sensor.camera.project(transform(camera_from_world, self.world.points[ids]))
            candidates[keyframe] = set(ids[in_view(xy, view.grey)].tolist())
        chosen: list[Keyframe] = []
        while len(chosen) < NEIGHBOURS and (most := max(map(len, candidates.values()), default=0)):
            chosen.append(next(keyframe for keyframe, ids in candidates.items() if len(ids) >= 0.8 * most))
            candidates = {keyframe: ids - candidates[chosen[-1]] for keyframe, ids in candidates.items()}
        # A fresh keyframe holds what the others lack: were it left out, the next frame would make another.
        # In a fast turn it is blurred, and another is due anyway.
        if view.time_s - self._keyframe_at < FRESH_S and angle_rad(self._step) <= STEADY_RAD:
            fresh = self.world.keyframes[-1]
            if candidates[fresh]:
                chosen.append(fresh)
        self._recent = [keyframe for keyframe in self._recent if keyframe not in chosen] + chosen
        return chosen

    def _add_keyframe(
        self, view: View, located: TrackingResult, new: np.ndarray, static: np.ndarray, is_anchor: bool
    ) -> TrackingResult:
        pose, measured = located.world_from_camera, self._measure(view, new)
        ids = self.world.add_landmarks(transform(pose, self.sensor.lift(measured)))
        keypoints = view.keypoints[
            sample(static, view.keypoints.xy) & (view.depths_at(view.keypoints.xy) > 0)
        ]
        points = self.sensor.lift(self._measure(view, keypoints.xy))
        observations = located.observations + Observations(ids, new, measured)
        keyframe = Keyframe(pose, observations, is_anchor, view.high_passed, (keypoints, points))
        self.world.keyframes.append(keyframe)
        self._keyframe_at = view.time_s
        # A new map's place is only a guess, so the old one's keyframes must not be mixed with it.
        dropped = len(self._recent) if is_anchor else max(0, len(self._recent) + 1 - WITH_IMAGES)
        for old in self._recent[:dropped]:
            old.image = old.place = None
        self._recent = [*self._recent[dropped:], keyframe]
        self.neighbours = [keyframe] if is_anchor else self.neighbours
        free = self.world.keyframes[-self._settings.window :]
        adjust(
            self.world,
            free,
            [each for each in self._recent if each not in free][-HELD:],
            self.sensor,
            iterations=4,
        )
        return TrackingResult(keyframe.world_from_camera, observations, keyframe=keyframe)

    def _pixels(self, world_from_camera: np.ndarray, observations: Observations) -> np.ndarray:
        return self.sensor.pixels(
            world_from_camera, self.world.points[observations.ids], self._angular_velocity
        )

    def _measure(self, view: View, xy: np.ndarray) -> np.ndarray:
        return self.sensor.measure(xy, view.depths_at(xy), self._angular_velocity)

    def _if_enough(
        self, found: tuple[np.ndarray, np.ndarray] | None, seen: Observations
    ) -> TrackingResult | None:
        if found is None or found[1].sum() < self._settings.least_inliers:
            return None
        return TrackingResult(found[0], seen[found[1]])
