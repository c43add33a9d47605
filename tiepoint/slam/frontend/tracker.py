"""The front end: locate each frame against the map, and hand keyframes to the mapper."""

from dataclasses import replace
from enum import Enum, auto

import cv2
import numpy as np

from tiepoint.core.pixels import sample
from tiepoint.core.poses import from_vector, relative, to_vector, transform, view_change_rad
from tiepoint.slam.backend.mapper import Mapper
from tiepoint.slam.frontend.bootstrap import from_two_views
from tiepoint.slam.frontend.consensus import Consensus
from tiepoint.slam.frontend.keyframing import KeyframePolicy
from tiepoint.slam.frontend.lens_check import ZoomCheck
from tiepoint.slam.frontend.tracks import track_across_jump, track_points
from tiepoint.slam.frontend.view import View
from tiepoint.slam.map import Keyframe, Observations
from tiepoint.slam.results import TrackingResult
from tiepoint.slam.sensor import AT_REST
from tiepoint.slam.uncertainty import unseen

RETRY_S = 0.25  # For this long, a lost camera looks for its old tracks before it starts a new map.
YOUNG_MAP_S = 0.13  # A map that is lost sooner is not worth waiting for.
JUMP_SHARE = 0.4  # Where KLT keeps fewer of the tracks, the camera may have jumped.
JUMP_RAD = 0.04  # So it may where the view is this far from the guess.
CHANCE_MISFIT = 4.0  # Standard deviations. Tracks that matched by chance after a jump fit no better.
FIRST_PARALLAX = 1 / 3  # Of `keyframe_parallax_deg`: one camera starts its map at this parallax.
# Shares of the view that a masker hides: where there are movers, and where they may block the camera.
MOVERS_SHARE = 0.02
BLOCKED_SHARE = 0.25


class State(Enum):
    STARTING = auto()
    """No frame has been measured yet."""
    TRACKING = auto()
    COASTING = auto()
    """Lost. The camera keeps its velocity, or follows its IMU, and soon starts a new map."""
    BLOCKED = auto()
    """Lost behind movers. The camera stays where it was, and waits `patience_s` for its map."""


class FrontEnd:
    """Call `locate` for a frame, decide what moves in it, and then call `keep`.

    `step` is the last frame's pose relative to the one before it, free of the map's corrections.
    """

    def __init__(self, mapper: Mapper, parallax_deg: float, maps: bool = True) -> None:
        self.state = State.STARTING
        self.step = np.eye(4)
        self._consensus = Consensus(mapper.world, mapper.sensor, mapper.random)
        self._zoom = ZoomCheck(mapper.sensor)
        self._mapper = mapper
        self._world = mapper.world
        self._sensor = mapper.sensor
        self._local = mapper.local
        self._frames = mapper.frames
        self._aid = mapper.aid
        self._settings = mapper.sensor.settings
        self._maps = maps
        self._first_parallax_rad = FIRST_PARALLAX * np.radians(parallax_deg)
        self._policy = KeyframePolicy(
            mapper.world, mapper.sensor, mapper.local, mapper.cell_count, np.radians(parallax_deg)
        )
        self._image = np.empty((0, 0), np.uint8)  # That of the last measured frame.
        self._own_twist = AT_REST  # In the unit of that frame's keyframe.
        self._guess = mapper.origin
        self._has_discarded = False
        self._map_began_s = -np.inf
        self._movers_s = -np.inf

    @property
    def is_on_trial(self) -> bool:
        """Whether the map is a young one that has taken the place of a discarded one."""
        return self._has_discarded and self._is_young

    @property
    def twist(self) -> np.ndarray:
        """Linear and angular velocity per second, in the camera's own frame."""
        last = self._frames.measured
        return self._own_twist * np.repeat([last.keyframe.unit if last else 1, 1], 3)

    def locate(self, view: View) -> TrackingResult:
        located = self._locate(view)
        return replace(located, points=self._world.points[located.observations.ids])

    def keep(self, view: View, located: TrackingResult, moving_share: float) -> TrackingResult:
        """Take the frame in. Only what lies in `view.static` is used."""
        self._movers_s = view.time_s if moving_share > MOVERS_SHARE else self._movers_s
        self._policy.has_movers = view.time_s - self._movers_s < self._settings.patience_s
        located = self._on_static(located, view.static)
        self._enter_state(located, moving_share)
        located = self._aid.fuse(self._with_covariance(view, located))
        self.step = self._step_to(located)
        if self._maps and (keyframe := self._make_keyframe(view, located)):
            self.state = State.TRACKING
            self.step[:3, 3] *= keyframe.unit  # A loop may have just changed the unit.
            self._policy.note(view.time_s, keyframe.observations)
            located = replace(
                located,
                world_from_camera=keyframe.world_from_camera,
                observations=keyframe.observations,
                twist=keyframe.twist,
                covariance=keyframe.scatter,
                is_located=located.is_located or (keyframe.is_anchor and view.has_range),
                keyframe=keyframe,
            )
        self._record(view, located)
        return located

    @property
    def _is_young(self) -> bool:
        last = self._frames.measured
        return last is None or last.time_s - self._map_began_s < YOUNG_MAP_S

    def _locate(self, view: View) -> TrackingResult:
        """A rough pose from the last frame, and an exact one from the patches of the local map."""
        self._guess = guess = self._predict(view.time_s)
        last, tracks = self._frames.measured, self._frames.tracks
        if last and len(tracks) and not cv2.norm(view.high_passed, self._image, cv2.NORM_INF):
            return TrackingResult(last.world_from_camera, tracks, self.twist, last.is_located, is_repeat=True)
        seen = self._track(view, guess)
        found = last and self._consensus.find(guess, self.twist, seen, last.time_s)
        if found and self._has_zoomed(*found):
            self._mapper.abandon_lens(view.time_s)
            return _lost(guess)
        if rough := found and self._from_landmarks(view, *found):
            return self._from_local_map(view, rough) or rough
        return self._without_landmarks(view, seen) or self._mapper.relocalise(view) or _lost(guess)

    def _predict(self, time_s: float) -> np.ndarray:
        last = self._frames.measured
        if (carried := self._aid.predict(time_s)) is not None:
            return carried
        if last is None:
            return self._mapper.origin
        span_s = 0 if self.state is State.BLOCKED else min(time_s - last.time_s, self._settings.patience_s)
        return last.world_from_camera @ from_vector(self.twist * span_s)

    def _track(self, view: View, guess: np.ndarray) -> Observations:
        last, tracks, twist = self._frames.measured, self._frames.tracks, self.twist
        if not len(tracks) or last is None:
            return tracks
        points = self._world.points[tracks.ids]
        unplaced = np.isnan(points[:, 0])
        rays = self._sensor.rays(tracks.measured[unplaced], twist)
        points[unplaced] = transform(last.world_from_camera, rays * last.keyframe.depth)
        xy = track_points(self._image, view.high_passed, tracks.xy, self._sensor.pixels(guess, twist, points))
        if np.isfinite(xy[:, 0]).mean() < JUMP_SHARE:
            across = track_across_jump(self._image, view.high_passed, tracks.xy)
            xy = np.where(np.isfinite(across), across, xy)
        found = np.isfinite(xy[:, 0])
        return view.observe(self._sensor, tracks.ids[found], xy[found])

    def _has_zoomed(self, pose: np.ndarray, seen: Observations) -> bool:
        if self._sensor.has_range or not self._mapper.calibrator.knows_lens:
            return False
        placed = self._world.placed(seen)
        return self._zoom.has_zoomed(pose, self.twist, self._world.points[placed.ids], placed)

    def _from_landmarks(self, view: View, pose: np.ndarray, seen: Observations) -> TrackingResult | None:
        last, twist = self._frames.measured, self.twist
        if last and view.time_s > last.time_s:
            twist = to_vector(relative(last.world_from_camera, pose)) / (view.time_s - last.time_s)
        located = self._refined(TrackingResult(pose, seen, twist, is_located=True))
        is_thin = located and len(located.observations) < JUMP_SHARE * len(self._frames.tracks)
        if not located or (is_thin and self._misfit(located) > CHANCE_MISFIT):
            return None
        # After a jump, the step is not the velocity at which a rolling shutter skewed the picture.
        if (
            last
            and self._sensor.readout_s
            and view_change_rad(relative(self._guess, pose), last.keyframe.depth) > JUMP_RAD
        ):
            at_rest = self._refined(TrackingResult(pose, seen, AT_REST, is_located=True))
            return min(filter(None, [located, at_rest]), key=self._misfit, default=None)
        return located

    def _misfit(self, located: TrackingResult) -> float:
        seen = self._world.placed(located.observations)
        return self._sensor.misfit(
            located.world_from_camera, located.twist, self._world.points[seen.ids], seen.measured
        )

    def _without_landmarks(self, view: View, seen: Observations) -> TrackingResult | None:
        last = self._frames.measured
        if last is None or not self._maps or self._consensus.doubts(last.time_s):
            return None
        carried = self._guess if self._aid.is_carrying else None
        found = from_two_views(self._mapper, last, self.twist, view, seen, self._first_parallax_rad, carried)
        return found if not found or found.is_first_step else self._from_local_map(view, found) or found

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
        return replace(located, world_from_camera=pose, observations=seen[kept], is_located=True)

    def _on_static(self, located: TrackingResult, static: np.ndarray) -> TrackingResult:
        seen = located.observations
        is_static = sample(static, seen.xy)
        if is_static.all():
            return located
        rest = replace(located, observations=seen[is_static])
        if not located.is_located and is_static.sum() >= self._settings.least_inliers:
            return rest
        last = self._frames.measured
        return self._refined(rest) or _lost(last.world_from_camera if last else located.world_from_camera)

    def _enter_state(self, located: TrackingResult, moving_share: float) -> None:
        if located.is_measured:
            self.state = State.TRACKING
        elif self.state in (State.TRACKING, State.COASTING):
            is_blocked = moving_share > BLOCKED_SHARE and not self._aid.is_carrying
            self.state = State.BLOCKED if is_blocked else State.COASTING

    def _with_covariance(self, view: View, located: TrackingResult) -> TrackingResult:
        last = self._frames.measured
        if located.is_located:
            seen = self._world.placed(located.observations)
            points = self._world.points[seen.ids]
            covariance = self._sensor.covariance(
                located.world_from_camera, located.twist, points, seen.measured
            )
        elif last is None:
            covariance = np.zeros((6, 6))
        elif located.is_measured:  # It may have moved by as much as gives no parallax yet.
            covariance = np.diag(
                np.square(self._first_parallax_rad * np.repeat([last.keyframe.depth, 0.5], 3))
            )
        else:
            covariance = last.covariance + unseen(last.keyframe.depth, view.time_s - last.time_s)
        return replace(located, covariance=covariance)

    def _step_to(self, located: TrackingResult) -> np.ndarray:
        """A camera that is found again has not jumped: it has moved on as was guessed."""
        if not self._frames.count:
            return np.eye(4)
        before = self._frames.frames[-1]
        is_found_again = located.is_relocalised or not before.inliers
        return relative(
            before.world_from_camera, self._guess if is_found_again else located.world_from_camera
        )

    def _make_keyframe(self, view: View, located: TrackingResult) -> Keyframe | None:
        if not located.is_measured:
            return self._start_again(view, located)
        if located.is_repeat or not self._policy.wants(view, located):
            return None
        corners = self._policy.new_corners(view, located.observations)[0]
        thinned = replace(located, observations=self._policy.thinned(view, located.observations))
        return self._mapper.add_keyframe(view, thinned, corners)

    def _start_again(self, view: View, lost: TrackingResult) -> Keyframe | None:
        """A new map, or with an IMU that has carried the pose, new tracks in the old one."""
        last = self._frames.measured
        lost_s = view.time_s - last.time_s if last else np.inf
        is_blocked = self.state is State.BLOCKED
        if lost_s <= (self._settings.patience_s if is_blocked and not self._is_young else RETRY_S):
            return None
        corners = self._policy.new_corners(view, Observations.none())[0]
        if len(corners) < self._settings.least_inliers:
            return None
        coasts = not is_blocked and lost_s <= self._settings.patience_s
        lost = replace(lost, twist=self.twist * coasts)
        if self._aid.is_carrying:
            return self._mapper.bridge(view, lost, corners)
        self._has_discarded = self._mapper.discard_newest_map(self._is_young)
        self._map_began_s = view.time_s
        self._consensus.trust_again()
        return self._mapper.start_map(view, lost, corners)

    def _record(self, view: View, located: TrackingResult) -> None:
        reference = located.keyframe or self._mapper.reference
        frame = self._frames.add(
            view.time_s,
            reference,
            located.world_from_camera,
            located.observations,
            located.covariance,
            located.is_located,
        )
        if located.is_measured and not located.is_repeat:
            self._frames.measured = frame
            self._frames.tracks = located.observations
            self._own_twist = located.twist / np.repeat([reference.unit, 1], 3)
            self._image = view.high_passed
        self._aid.advance(frame)


def _lost(guess: np.ndarray) -> TrackingResult:
    return TrackingResult(guess, Observations.none(), AT_REST)
