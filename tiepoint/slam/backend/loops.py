"""Find a view in the map by its look: to relocalise, to close a loop, or to join two maps."""

from collections.abc import Collection, Iterator
from dataclasses import replace

import numpy as np

from tiepoint.core.poses import angle_rad, relative
from tiepoint.features.matching import match_nearest
from tiepoint.geometry.corners import cell_side_px, one_per_cell
from tiepoint.slam.backend.look_alike import is_contradicted
from tiepoint.slam.backend.places import PlaceIndex, describe
from tiepoint.slam.backend.pose_graph import close_loop
from tiepoint.slam.frontend.local_map import LocalMap
from tiepoint.slam.frontend.view import View
from tiepoint.slam.map import Keyframe, Map, Observations
from tiepoint.slam.results import TrackingResult
from tiepoint.slam.sensor import AT_REST, Sensor

NEW_PLACE_SHARE = 0.5  # A keyframe stands for a new place if no other sees this share of its landmarks.
LOST_CELLS = 2000
LEAST_VOTES = 12
CANDIDATES = 2
RATIO = 0.85
KNOWN_LANDMARKS = 15  # A keyframe that shares so many with the view is no loop.
LEAST_REFOUND_SHARE = 0.2  # Of a keyframe's tracks: one poster seen twice is not enough for a loop.
SAME_CORNER_PX = 2.0
NEAR_CORNER_PX = 12.0
MOST_SCALE_MISFIT = 0.15
MOST_SHAPE_MISFIT = 0.25
# A loop may correct no more than drift explains: this share of the way travelled, and this angle.
MOST_DRIFT_SHARE = 0.25
MOST_DRIFT_RAD = 0.6


class LoopCloser:
    def __init__(self, world: Map, sensor: Sensor, local: LocalMap, random: np.random.Generator) -> None:
        self._world = world
        self._sensor = sensor
        self._local = local
        self._random = random
        self._index = PlaceIndex()
        for keyframe in world.keyframes:
            if keyframe.place:
                self._index.add(keyframe.number, keyframe.place[1])

    def relocalise(self, view: View) -> TrackingResult | None:
        if not self._world.keyframes:
            return None
        corners = one_per_cell(view.corners, cell_side_px(view.grey, LOST_CELLS))
        rows, descriptors = describe(view.grey, corners)
        for place, found in self._recognise(view, corners[rows], descriptors, (), AT_REST):
            self._local.centre_on(found.observations.ids, [place.number])
            return replace(found, is_relocalised=True)
        return None

    def forget(self, first: int) -> None:
        """The keyframes from number `first` on are gone."""
        self._index.forget(first)

    def visit(self, keyframe: Keyframe, view: View) -> bool:
        """Remember a keyframe that shows a new place. Returns whether it closed a loop."""
        seen = keyframe.observations
        placed = self._world.placed(seen)
        places = (
            count for number, count in keyframe.covisible.items() if self._world.keyframes[number].place
        )
        if len(placed) < self._sensor.settings.least_inliers or max(
            places, default=0
        ) > NEW_PLACE_SHARE * len(placed):
            return False
        with self._world.worker.released():
            rows, descriptors = describe(view.grey, seen.xy)
        has_closed = False
        if self._sensor.settings.closes_loops:
            sharing = self._world.sharing(seen.ids, keyframe.covisible)
            known = [number for number, count in sharing.items() if count >= KNOWN_LANDMARKS]
            recognised = self._recognise(view, seen.xy[rows], descriptors, known, keyframe.twist)
            has_closed = any(self._close(keyframe, place, found) for place, found in recognised)
        keyframe.place = seen.ids[rows], descriptors
        self._index.add(keyframe.number, descriptors)
        return has_closed

    def _recognise(
        self, view: View, xy: np.ndarray, descriptors: np.ndarray, known: Collection[int], twist: np.ndarray
    ) -> Iterator[tuple[Keyframe, TrackingResult]]:
        """Places that look alike, whose landmarks give a pose, and whose patches confirm it."""
        world = self._world
        sensor = self._sensor
        votes = self._index.votes(descriptors, len(world.keyframes))
        votes[list(known)] = 0
        for number in np.argsort(-votes, kind="stable")[:CANDIDATES].tolist():
            place = world.keyframes[number]
            if votes[number] < LEAST_VOTES or place.place is None:
                continue
            ids, own = (each[world.is_placed(place.place[0])] for each in place.place)
            pairs, ratios = match_nearest(own, descriptors)
            pairs = pairs[ratios < RATIO]
            rough = sensor.search(
                twist, world.points[ids[pairs[:, 0]]], sensor.measure(xy[pairs[:, 1]]), self._random
            )
            if rough and (found := self._confirm(view, place, rough[0], twist)):
                yield place, found

    def _confirm(
        self, view: View, place: Keyframe, pose: np.ndarray, twist: np.ndarray
    ) -> TrackingResult | None:
        around = self._local.another()
        around.centre_on(place.observations.ids, [place.number])
        seen = Observations.none()
        for _ in range(3):  # Each round tries other landmarks, from a better pose.
            seen = around.search(view, pose, twist, seen)
            pose, agree = self._sensor.refine(pose, twist, self._world.points[seen.ids], seen.measured)
            seen = seen[agree]
        return (
            TrackingResult(pose, seen, twist, is_located=True)
            if len(seen) >= 2 * self._sensor.settings.least_inliers
            else None
        )

    def _close(self, keyframe: Keyframe, place: Keyframe, found: TrackingResult) -> bool:
        world = self._world
        is_rigid = self._sensor.has_range or {keyframe.leg, place.leg} <= world.metric_legs
        own = world.placed(keyframe.observations)
        old = found.observations[~np.isin(found.observations.ids, keyframe.observations.ids)]
        if len(old) < LEAST_REFOUND_SHARE * len(own):
            return False
        gaps_px = np.linalg.norm(old.xy[:, None] - own.xy, axis=2)
        nearest = own[gaps_px.argmin(axis=1)]
        gaps_px = gaps_px.min(axis=1)
        # Corners that lie side by side are about as far away, which compares the two ends' units.
        there = np.linalg.norm(world.points[old.ids] - found.world_from_camera[:3, 3], axis=1)
        here = np.linalg.norm(world.points[nearest.ids] - keyframe.position, axis=1)
        ratios = (there / here)[gaps_px < NEAR_CORNER_PX]
        if len(ratios) < self._sensor.settings.least_inliers:
            return False
        scale = float(np.median(ratios))
        has_one_shape = np.median(np.abs(np.log(ratios / scale))) < MOST_SHAPE_MISFIT
        if (
            not has_one_shape
            or (is_rigid and abs(scale - 1) > MOST_SCALE_MISFIT)
            or not self._is_drift(keyframe, place, found)
        ):
            return False
        scale = 1 if is_rigid else scale
        similarity = found.world_from_camera * [scale, scale, scale, 1]
        correction = similarity @ np.linalg.inv(keyframe.world_from_camera)
        if keyframe.map != place.map and is_contradicted(
            world, self._sensor, keyframe.map, place.map, correction
        ):
            return False
        if not close_loop(world, keyframe, place, similarity, is_rigid):
            return False
        self._fuse(keyframe, old, nearest, gaps_px < SAME_CORNER_PX)
        world.connect(keyframe, [*keyframe.covisible, place.number, *place.covisible])
        return True

    def _is_drift(self, keyframe: Keyframe, place: Keyframe, found: TrackingResult) -> bool:
        between = self._world.keyframes[place.number : keyframe.number + 1]
        if keyframe.map != place.map or any(each.is_anchor or each.starts_scale for each in between[2:]):
            return True  # Nothing is known of the way between them.
        way = np.linalg.norm(np.diff([each.position for each in between], axis=0), axis=1).sum()
        correction = relative(keyframe.world_from_camera, found.world_from_camera)
        most = MOST_DRIFT_SHARE * way + 0.1 * keyframe.depth
        return bool(np.linalg.norm(correction[:3, 3]) < most and angle_rad(correction) < MOST_DRIFT_RAD)

    def _fuse(
        self, keyframe: Keyframe, old: Observations, nearest: Observations, is_same: np.ndarray
    ) -> None:
        """The keyframe sees the old landmarks, and its neighbours see them in place of their doubles."""
        heirs = np.arange(self._world.count, dtype=np.int32)
        heirs[nearest.ids[is_same]] = old.ids[is_same]
        keyframe.observations = old + keyframe.observations
        for each in [keyframe, *(self._world.keyframes[number] for number in keyframe.covisible)]:
            seen = replace(each.observations, ids=heirs[each.observations.ids])
            each.observations = seen[np.unique(seen.ids, return_index=True)[1]]
