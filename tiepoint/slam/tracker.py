"""Locate each frame against the keyframes that see most of the same scene, and grow the map."""

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from tiepoint.core.keypoints import Keypoints
from tiepoint.core.pixels import sample
from tiepoint.core.poses import angle_rad, relative, to_vector, transform
from tiepoint.features import orb
from tiepoint.features.corners import cell_side_px, cells, find_corners, follow, in_view, level, one_per_cell
from tiepoint.features.matching import match_mutual
from tiepoint.slam.adjust import adjust
from tiepoint.slam.map import Keyframe, Map, Sightings
from tiepoint.slam.sensor import Sensor, depth_tolerance_m

NEIGHBOURS = 2
WITH_IMAGES = 24
HELD = 6  # Keyframes that anchor an adjustment. More would slow a long run down.
RELOCATION_TRIES, KEYPOINTS = 4, 1000
STEADY_RAD = 0.015
FRESH_S = 0.5
YOUNG_MAP_FRAMES = 5  # A map that is lost sooner is not worth waiting for.
YOUNG_MAP_KEYFRAMES = 4  # Until it has these, a map with few landmarks takes any that it can get.
_AROUND = np.indices((3, 3)).reshape(2, -1).T * 2 - 2


class View:
    """A grey image with its depth, 0 where unknown. Keypoints are found only where they are needed."""

    def __init__(self, time: float, grey: np.ndarray, depth_m: np.ndarray):
        self.time, self.grey, self.levelled = time, grey, level(grey)
        self._depth_m = depth_m

    @cached_property
    def keypoints(self) -> Keypoints:
        return orb.extractor(KEYPOINTS)(self.grey)

    @cached_property
    def corners(self) -> np.ndarray:
        return find_corners(self.grey)

    def depths_at(self, xy: np.ndarray) -> np.ndarray:
        """0 also on an edge in depth, where a corner may belong to either side."""
        around = np.sort(
            sample(self._depth_m, (xy[:, None] + _AROUND).reshape(-1, 2)).reshape(-1, len(_AROUND))
        )
        middle = around[:, len(_AROUND) // 2]
        return np.where(around[:, -1] - around[:, 0] < depth_tolerance_m(middle), middle, 0)


@dataclass(frozen=True)
class Located:
    """A frame's pose, with the landmarks that agree with it: none if it is lost."""

    world_from_camera: np.ndarray
    sightings: Sightings


class MapTracker:
    """Call `locate` for a frame, decide what moves in it, and then call `keep`."""

    def __init__(self, sensor: Sensor) -> None:
        self.sensor, self.world = sensor, Map()
        self.neighbours: list[Keyframe] = []
        self._settings = sensor.settings
        self._random = np.random.default_rng(sensor.settings.seed)
        self._recent: list[Keyframe] = []  # Those with images, the last used last.
        self._last = Located(np.eye(4), Sightings.none())
        self._last_image: np.ndarray | None = None
        self._step, self._spin = np.eye(4), np.zeros(3)
        self._tracked_at, self._keyframe_at, self._frames_on_map = -np.inf, -np.inf, 0

    def locate(self, view: View) -> Located:
        """A rough pose from the last frame, or else from descriptors; then an exact one from keyframes."""
        if steady := self._if_steady(view):
            return steady
        rough = self._from_last_frame(view)
        self._spin = np.zeros(3)
        if rough and view.time > self._tracked_at:
            step = relative(self._last.world_from_camera, rough.world_from_camera)
            self._spin = to_vector(step)[3:] / (view.time - self._tracked_at)
            rough = Located(
                rough.world_from_camera,
                replace(rough.sightings, measured=self._measure(view, rough.sightings.xy)),
            )
        for guess in [rough.world_from_camera] if rough else self._relocate(view):
            self.neighbours = self._choose_neighbours(guess, view)
            exact = self._from_keyframes(view, guess)
            # Under heavy blur only the last frame still looks alike.
            if exact and (not rough or 3 * len(exact.sightings) >= len(rough.sightings)):
                return exact
        return rough or Located(self._last.world_from_camera, Sightings.none())

    def keep(self, view: View, located: Located, static: np.ndarray) -> Located:
        """Take the frame in. Only what lies in the mask `static` is used."""
        seen = located.sightings[sample(static, located.sightings.xy)]
        if len(seen) < len(located.sightings):
            refined = self.sensor.refine(
                located.world_from_camera, self.world.points[seen.ids], seen.measured
            )
            located = self._if_enough(refined, seen) or Located(
                self._last.world_from_camera, Sightings.none()
            )
        is_tracked = len(located.sightings) > 0
        starts_map = not is_tracked and (
            self._frames_on_map < YOUNG_MAP_FRAMES or view.time - self._tracked_at > self._settings.patience_s
        )
        # Looking for new corners can wait a few frames, unless landmarks are being lost.
        is_young = is_tracked and len(self._recent) < YOUNG_MAP_KEYFRAMES
        is_thin = is_young and len(located.sightings) < 2 * self._settings.least_inliers
        is_due = (
            is_thin
            or self._frames_on_map % 3 == 0
            or len(located.sightings) < 0.9 * len(self._last.sightings)
        )
        if (is_tracked and is_due) or starts_map:
            grid = cell_side_px(view.grey, self._settings.cells)
            corners = one_per_cell(view.corners[sample(static, view.corners)], grid)
            corners = corners[view.depths_at(corners) > 0]
            new = corners[~np.isin(cells(corners, grid), cells(located.sightings.xy, grid))]
            enough = max(self._settings.keyframe_share * len(corners), self._settings.least_inliers)
            if len(new) >= (self._settings.least_inliers / 2 if is_thin else enough):
                located = self._add_keyframe(view, located, new, static, starts_map)
        if len(located.sightings):
            self._tracked_at, self._frames_on_map = view.time, 1 if starts_map else self._frames_on_map + 1
        runs_on = len(self._last.sightings) and len(located.sightings)
        self._step = (
            relative(self._last.world_from_camera, located.world_from_camera) if runs_on else np.eye(4)
        )
        self._last, self._last_image = located, view.levelled
        return located

    def _if_steady(self, view: View) -> Located | None:
        """A camera that turns slowly and evenly is where its last step says, which saves the rough pose."""
        turn = to_vector(self._step)[3:]
        if (
            not len(self._last.sightings)
            or np.linalg.norm(turn) > STEADY_RAD
            or view.time <= self._tracked_at
        ):
            return None
        guess, self._spin = self._last.world_from_camera @ self._step, turn / (view.time - self._tracked_at)
        self.neighbours = self._choose_neighbours(guess, view)
        exact = self._from_keyframes(view, guess)
        if exact is None or len(exact.sightings) < 0.8 * len(self._last.sightings):
            return None
        return exact if angle_rad(relative(guess, exact.world_from_camera)) < STEADY_RAD else None

    def _from_last_frame(self, view: View) -> Located | None:
        if self._last_image is None:
            return None
        guess = self._last.world_from_camera @ self._step
        seen = self._find(view, guess, self._last_image, self._last.sightings, levels=3)
        return self._if_enough(
            self.sensor.search(self.world.points[seen.ids], seen.measured, self._random), seen
        )

    def _from_keyframes(self, view: View, guess: np.ndarray) -> Located | None:
        seen = Sightings.none()
        for keyframe in self.neighbours:
            if keyframe.image is not None:
                wanted = keyframe.sightings[~np.isin(keyframe.sightings.ids, seen.ids)]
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
        self, view: View, guess: np.ndarray, image: np.ndarray, wanted: Sightings, levels: int
    ) -> Sightings:
        """Look in the view for landmarks that were seen in another image."""
        expected = self._pixels(guess, wanted)
        visible = in_view(expected, view.grey)
        xy, found = follow(image, view.levelled, wanted.xy[visible], expected[visible], levels)
        xy = xy[found]
        return Sightings(wanted.ids[visible][found], xy, self._measure(view, xy))

    def _choose_neighbours(self, guess: np.ndarray, view: View) -> list[Keyframe]:
        """One by one, the keyframe that adds most landmarks in view. An older one wins a near tie."""
        candidates, camera_from_world = {}, np.linalg.inv(guess)
        for keyframe in sorted(self._recent, key=lambda each: each.sightings.ids[-1]):
            ids = keyframe.sightings.ids
            xy = self.sensor.camera.project(transform(camera_from_world, self.world.points[ids]))
            candidates[keyframe] = set(ids[in_view(xy, view.grey)].tolist())
        chosen: list[Keyframe] = []
        while len(chosen) < NEIGHBOURS and (most := max(map(len, candidates.values()), default=0)):
            chosen.append(next(keyframe for keyframe, ids in candidates.items() if len(ids) >= 0.8 * most))
            candidates = {keyframe: ids - candidates[chosen[-1]] for keyframe, ids in candidates.items()}
        # A fresh keyframe holds what the others lack: were it left out, the next frame would make another.
        # In a fast turn it is blurred, and another is due anyway.
        if view.time - self._keyframe_at < FRESH_S and angle_rad(self._step) <= STEADY_RAD:
            fresh = self.world.keyframes[-1]
            if candidates[fresh]:
                chosen.append(fresh)
        self._recent = [keyframe for keyframe in self._recent if keyframe not in chosen] + chosen
        return chosen

    def _add_keyframe(
        self, view: View, located: Located, new: np.ndarray, static: np.ndarray, is_anchor: bool
    ) -> Located:
        pose, measured = located.world_from_camera, self._measure(view, new)
        ids = self.world.add_landmarks(transform(pose, self.sensor.lift(measured)))
        keypoints = view.keypoints[
            sample(static, view.keypoints.xy) & (view.depths_at(view.keypoints.xy) > 0)
        ]
        points = self.sensor.lift(self._measure(view, keypoints.xy))
        sightings = located.sightings + Sightings(ids, new, measured)
        keyframe = Keyframe(pose, sightings, is_anchor, view.levelled, (keypoints, points))
        self.world.keyframes.append(keyframe)
        self._keyframe_at = view.time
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
        return Located(keyframe.world_from_camera, sightings)

    def _pixels(self, world_from_camera: np.ndarray, sightings: Sightings) -> np.ndarray:
        return self.sensor.pixels(world_from_camera, self.world.points[sightings.ids], self._spin)

    def _measure(self, view: View, xy: np.ndarray) -> np.ndarray:
        return self.sensor.measure(xy, view.depths_at(xy), self._spin)

    def _if_enough(self, found: tuple[np.ndarray, np.ndarray] | None, seen: Sightings) -> Located | None:
        if found is None or found[1].sum() < self._settings.least_inliers:
            return None
        return Located(found[0], seen[found[1]])
