"""The front end: locate each frame against the map, and say when it should become a keyframe."""

from dataclasses import replace

import cv2
import numpy as np

from tiepoint.core.pixels import sample
from tiepoint.core.poses import angle_rad, from_vector, relative, to_vector, transform
from tiepoint.geometry.corners import cell_side_px, cells, one_per_cell
from tiepoint.slam.backend.mapper import Mapper
from tiepoint.slam.frontend.bootstrap import from_two_views
from tiepoint.slam.frontend.tracks import track_across_jump, track_points
from tiepoint.slam.frontend.view import View
from tiepoint.slam.map import Keyframe, Observations
from tiepoint.slam.results import TrackingResult
from tiepoint.slam.sensor import AT_REST
from tiepoint.slam.trajectory import FramePose

RETRY_S = 0.25  # For this long, a lost camera looks for its old tracks before it starts a new map.
YOUNG_MAP_FRAMES = 5  # A map that is lost sooner is not worth waiting for.
CORNERS_EVERY = 5  # Frames. They are looked for sooner when tracks are being lost.
UNPLACED_SHARE = 0.3
JUMP_SHARE = 0.4  # Where KLT keeps fewer of the tracks, the camera may have jumped.
# In multiples of `keyframe_parallax_deg`: the parallax at which one camera starts its map, the one at which
# waiting tracks call for a keyframe, and the spacing of keyframes where none wait.
FIRST_PARALLAX = 1 / 3
PLACING_PARALLAX = 1.5
SPACING = 2.5
CROWDED_SHARE = 0.5  # Of a cell's side.
ALONG_SHARE = 0.3
SAME_VIEW_RAD = 0.08  # An earlier keyframe from the same place and direction makes a new one needless.
MOST_HIDDEN_TWINS = 4  # Where movers hide a part of each, it takes several.


class FrontEnd:
    """Call `locate` for a frame, decide what moves in it, and then call `keep`.

    A tracker that `waits` expects its view to be hidden at times: when lost, it stays where it was for
    `patience_s`. Any other keeps its velocity, and soon starts a new map.
    """

    def __init__(self, mapper: Mapper, parallax_deg: float, waits: bool) -> None:
        self._mapper = mapper
        self._world = mapper.world
        self._sensor = mapper.sensor
        self._local = mapper.local
        self._settings = mapper.sensor.settings
        self._parallax_rad = np.radians(parallax_deg)
        self._waits = waits
        self._tracks = Observations.none()
        self._last: FramePose | None = None  # The frame that the tracks are from, and its image.
        self._image = np.empty((0, 0), np.uint8)
        self._twist = AT_REST
        self._is_lost = False
        self._has_discarded = False
        self._frames_on_map = 0
        self._count_at_corners = 0

    @property
    def is_on_trial(self) -> bool:
        """Whether the map is a young one that has taken the place of a discarded one."""
        return self._has_discarded and self._frames_on_map < YOUNG_MAP_FRAMES

    def locate(self, view: View) -> TrackingResult:
        located = self._locate(view)
        return replace(located, points=self._world.points[located.observations.ids])

    def _locate(self, view: View) -> TrackingResult:
        """A rough pose from the last frame, and an exact one from the patches of the local map."""
        guess = self._predict(view.time_s)
        if len(self._tracks) and self._last and not cv2.norm(view.high_passed, self._image, cv2.NORM_INF):
            return TrackingResult(self._last.world_from_camera, self._tracks, self._twist, is_repeat=True)
        seen = self._track(view, guess)
        rough = self._from_landmarks(view, guess, seen) or self._without_landmarks(view, seen)
        if rough:
            return rough if rough.starts_scale else self._from_local_map(view, rough) or rough
        return self._mapper.relocalise(view) or TrackingResult(guess, Observations.none(), AT_REST)

    def keep(self, view: View, located: TrackingResult, static: np.ndarray) -> TrackingResult:
        """Take the frame in. Only what lies in the mask `static` is used."""
        located = self._on_static(located, static)
        keyframe = None
        if not located.is_measured:
            keyframe = self._start_map(view, located, static)
        elif not located.is_repeat and self._wants_keyframe(view, located, static):
            corners = self._new_corners(view, located.observations, static)[0]
            keyframe = self._mapper.add_keyframe(view, self._thinned(view, located), corners)
        if keyframe:
            seen = keyframe.observations
            located = TrackingResult(keyframe.world_from_camera, seen, keyframe.twist, keyframe=keyframe)
            self._count_at_corners = len(seen)
        self._record(view, located)
        return located

    def _predict(self, time_s: float) -> np.ndarray:
        if self._last is None:
            return self._mapper.origin
        span_s = (
            0 if self._is_lost and self._waits else min(time_s - self._last.time_s, self._settings.patience_s)
        )
        return self._last.world_from_camera @ from_vector(self._twist * span_s)

    def _track(self, view: View, guess: np.ndarray) -> Observations:
        tracks = self._tracks
        if not len(tracks) or self._last is None:
            return tracks
        points = self._world.points[tracks.ids]
        unplaced = np.isnan(points[:, 0])
        rays = self._sensor.rays(tracks.measured[unplaced], self._twist)
        points[unplaced] = transform(self._last.world_from_camera, rays * self._last.keyframe.depth)
        xy = track_points(
            self._image, view.high_passed, tracks.xy, self._sensor.pixels(guess, self._twist, points)
        )
        if np.isfinite(xy[:, 0]).mean() < JUMP_SHARE:
            across = track_across_jump(self._image, view.high_passed, tracks.xy)
            xy = np.where(np.isfinite(across), across, xy)
        found = np.isfinite(xy[:, 0])
        return view.observe(self._sensor, tracks.ids[found], xy[found])

    def _from_landmarks(self, view: View, guess: np.ndarray, seen: Observations) -> TrackingResult | None:
        """The guess is refined, and where that leaves many outliers RANSAC may do better."""
        placed = self._world.placed(seen)
        points = self._world.points[placed.ids]
        pose, agree = self._sensor.refine(guess, self._twist, points, placed.measured)
        if agree.sum() < 0.8 * len(placed):
            found = self._sensor.search(self._twist, points, placed.measured, self._mapper.random)
            pose, agree = found if found and found[1].sum() > agree.sum() else (pose, agree)
        if agree.sum() < max(self._settings.least_inliers, 0.3 * len(placed)):
            return None
        return self._refined(TrackingResult(pose, seen, self._twist_to(pose, view.time_s)))

    def _without_landmarks(self, view: View, seen: Observations) -> TrackingResult | None:
        if self._last is None:
            return None
        return from_two_views(
            self._mapper, self._last, self._twist, view, seen, FIRST_PARALLAX * self._parallax_rad
        )

    def _from_local_map(self, view: View, rough: TrackingResult) -> TrackingResult | None:
        seen = self._local.search(view, rough.world_from_camera, rough.twist, rough.observations)
        return self._refined(replace(rough, observations=seen))

    def _refined(self, located: TrackingResult) -> TrackingResult | None:
        """Without the tracks that miss their landmarks; None if too few are left."""
        seen = located.observations
        rows = np.flatnonzero(self._world.is_placed(seen.ids))
        points = self._world.points[seen.ids[rows]]
        pose, agree = self._sensor.refine(
            located.world_from_camera, located.twist, points, seen.measured[rows]
        )
        if agree.sum() < self._settings.least_inliers:
            return None
        kept = np.delete(np.arange(len(seen)), rows[~agree])
        return replace(located, world_from_camera=pose, observations=seen[kept])

    def _twist_to(self, pose: np.ndarray, time_s: float) -> np.ndarray:
        if self._last is None or time_s <= self._last.time_s:
            return self._twist
        return to_vector(relative(self._last.world_from_camera, pose)) / (time_s - self._last.time_s)

    def _on_static(self, located: TrackingResult, static: np.ndarray) -> TrackingResult:
        seen = located.observations
        is_static = sample(static, seen.xy)
        if is_static.all():
            return located
        least = self._settings.least_inliers
        rest = replace(located, observations=seen[is_static])
        if self._world.is_placed(seen.ids).sum() < least <= is_static.sum():  # It rests on no landmarks.
            return rest
        guess = self._last.world_from_camera if self._last else located.world_from_camera
        return self._refined(rest) or TrackingResult(guess, Observations.none(), AT_REST)

    def _wants_keyframe(self, view: View, located: TrackingResult, static: np.ndarray) -> bool:
        """Where no keyframe stood yet, or tracks can be placed, or much of the view has no landmark."""
        seen = located.observations
        placed = self._world.placed(seen)
        least = self._settings.least_inliers
        if located.starts_scale or (view.has_range and not self._sensor.has_range):
            return True
        self._local.centre_on(seen.ids, self._local.shared)
        if len(placed) >= least:
            numbers, shared = np.array(list(self._local.shared.items())).T
            poses = self._world.poses([*numbers, -1])
            parallaxes = self._parallaxes(located, placed, poses) / self._parallax_rad
            angles_rad = angle_rad(np.linalg.inv(located.world_from_camera) @ poses[:-1])
            is_earlier = numbers < len(self._world.keyframes) - 2
            twins = np.count_nonzero(is_earlier & (parallaxes[:-1] < 1) & (angles_rad < SAME_VIEW_RAD))
            if twins >= (MOST_HIDDEN_TWINS if self._waits else 1) and len(placed) >= 3 * least:
                return False
            is_new_place = parallaxes[:-1][shared > shared.max() / 2].min() > SPACING
            has_unplaced = len(seen) - len(placed) > UNPLACED_SHARE * len(seen)
            if is_new_place or (has_unplaced and parallaxes[-1] > PLACING_PARALLAX):
                return True
        if self._frames_on_map % CORNERS_EVERY and len(seen) > max(0.7 * self._count_at_corners, 2 * least):
            return False
        self._count_at_corners = len(seen)
        new, cell_count = self._new_corners(view, seen, static)
        if len(seen) < 2 * least:
            return len(new) >= least / 2
        return len(new) >= max(self._settings.keyframe_share * cell_count, least)

    def _parallaxes(self, located: TrackingResult, placed: Observations, poses: np.ndarray) -> np.ndarray:
        """The median angle at the landmarks between this view and each of the poses.

        A step along the rays counts in part: the tracks of a camera that faces backwards gather where
        it came from, and would show no parallax however far it went.
        """
        position = located.world_from_camera[:3, 3]
        rays = self._world.points[placed.ids[:: len(placed) // 50 + 1]] - position
        baselines = poses[:, :3, 3] - position
        squares = np.square(rays).sum(axis=1)
        lengths = np.square(baselines).sum(axis=1)[:, None]
        across = np.maximum(lengths - np.square(baselines @ rays.T) / squares, ALONG_SHARE**2 * lengths)
        return np.sqrt(np.sort(across / squares)[:, len(rays) // 2])

    def _thinned(self, view: View, located: TrackingResult) -> TrackingResult:
        """Where the scene recedes, tracks crowd together. Of those in one spot, the oldest goes on."""
        seen = located.observations[np.argsort(located.observations.ids)]
        side_px = int(CROWDED_SHARE * cell_side_px(view.grey, self._mapper.cell_count))
        return replace(located, observations=seen[np.unique(cells(seen.xy, side_px), return_index=True)[1]])

    def _new_corners(self, view: View, seen: Observations, static: np.ndarray) -> tuple[np.ndarray, int]:
        """The best static corner of each cell that has no track, and how many cells have a corner."""
        side_px = cell_side_px(view.grey, self._mapper.cell_count)
        corners = one_per_cell(view.corners[sample(static, view.corners)], side_px)
        if view.depth_m is not None:
            deep = corners[view.depths_at(corners) > 0]
            corners = deep if len(deep) >= 2 * self._settings.least_inliers or self._waits else corners
        return corners[~np.isin(cells(corners, side_px), cells(seen.xy, side_px))], len(corners)

    def _start_map(self, view: View, lost: TrackingResult, static: np.ndarray) -> Keyframe | None:
        lost_s = view.time_s - self._last.time_s if self._last else np.inf
        is_young = self._frames_on_map < YOUNG_MAP_FRAMES
        if lost_s <= (self._settings.patience_s * (not is_young) if self._waits else RETRY_S):
            return None
        corners = self._new_corners(view, Observations.none(), static)[0]
        if len(corners) < self._settings.least_inliers:
            return None
        coasts = not self._waits and lost_s <= self._settings.patience_s
        self._has_discarded = is_young and self._mapper.discard_newest_map()
        self._frames_on_map = 0
        return self._mapper.start_map(view, replace(lost, twist=self._twist * coasts), corners)

    def _record(self, view: View, located: TrackingResult) -> None:
        reference = located.keyframe or (
            self._local.reference if self._local.shared else self._mapper.nowhere
        )
        frame = self._mapper.frames.add(
            view.time_s, reference, located.world_from_camera, located.observations
        )
        self._is_lost = not located.is_measured
        if located.is_measured and not located.is_repeat:
            self._last = frame
            self._tracks = located.observations
            self._twist = located.twist
            self._image = view.high_passed
            self._frames_on_map += 1
