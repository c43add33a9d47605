"""Locate a view from its tracks alone, while too few of them have a place in the map."""

import numpy as np

from tiepoint.core.poses import relative, to_vector
from tiepoint.geometry.two_view import rotation_between, step_between, triangulate
from tiepoint.slam.backend.mapper import Mapper
from tiepoint.slam.frontend.view import View
from tiepoint.slam.map import NO_FRAME, Observations
from tiepoint.slam.results import TrackingResult
from tiepoint.slam.trajectory import FramePose

RECENT = 4  # Keyframes. The oldest of them that saw enough of the tracks has the most parallax.
LEAST_SHARED = 0.3
FADING_SHARE = 0.6
LEAST_SURVIVING = 0.15  # Of the last frame's tracks. Across a cut, nearly so many match by chance.
STILL_PX = 0.5
MOST_WAIT = 4  # Times the least parallax. A plane alone stays ambiguous however long one waits.


def from_two_views(
    mapper: Mapper,
    last: FramePose,
    twist: np.ndarray,
    view: View,
    seen: Observations,
    least_parallax_rad: float,
    carried: np.ndarray | None,
) -> TrackingResult | None:
    """Against a recent keyframe. The camera only turns, until parallax singles out one step.

    `carried` is the pose that an IMU predicts, which gives that step its length.
    """
    world = mapper.world
    sensor = mapper.sensor
    least = max(sensor.settings.least_inliers, int(LEAST_SURVIVING * len(mapper.frames.tracks)))
    recent = [each for each in world.keyframes[-RECENT:] if each.frame != NO_FRAME]
    if not recent:
        return None
    sharing = (each for each in recent if np.isin(seen.ids, each.observations.ids).mean() > LEAST_SHARED)
    keyframe = next(sharing, recent[-1]) if len(seen) else recent[-1]
    rows, earlier = seen.shared_with(keyframe.observations)
    in_world = _in_world(keyframe.observations.xy[earlier], seen.xy[rows], least)
    rows = rows[in_world]
    earlier = earlier[in_world]
    is_placed = world.is_placed(seen.ids[rows])
    if len(rows) < least or is_placed.sum() >= len(rows) / 2:  # Landmarks in view have refused every pose.
        return None
    old = sensor.rays(keyframe.observations.measured[earlier], keyframe.twist)
    new = sensor.rays(seen.measured[rows], twist)
    rotation, parallax_rad = rotation_between(old, new)
    # Once the keyframe slips out of view, a weak start is better than its place never being measured.
    is_last_chance = len(rows) < FADING_SHARE * len(keyframe.observations)
    has_parallax = parallax_rad >= least_parallax_rad / (2 if is_last_chance else 1)
    found = step_between(old, new, 1 / sensor.camera.fx) if has_parallax and not sensor.has_range else None
    step, agree, is_ambiguous = found or (np.eye(4), np.zeros(0, bool), False)
    can_wait = not is_last_chance and parallax_rad < MOST_WAIT * least_parallax_rad
    if not has_parallax or (is_ambiguous and can_wait):
        pose = keyframe.world_from_camera @ rotation
        pose[:3, 3] = (last.world_from_camera if carried is None else carried)[:3, 3]
        step = to_vector(relative(last.world_from_camera, pose))
        return TrackingResult(pose, seen, step / (view.time_s - last.time_s or np.inf))
    if agree.sum() < max(least, len(rows) / 2):
        return None

    span_s = view.time_s - keyframe.time_s
    # The step's length is a guess: from the speed at which the camera was lost, or from the scene's depth.
    length = np.linalg.norm(keyframe.twist[:3]) * span_s * keyframe.is_anchor
    if carried is not None:
        length = np.linalg.norm(carried[:3, 3] - keyframe.position)
    if not length:
        points = triangulate(np.eye(4), old[agree], step, new[agree])[0]
        length = keyframe.depth / np.median(np.linalg.norm(points, axis=1))
    step[:3, 3] *= length
    twist = to_vector(step) / (span_s or np.inf)
    pose = keyframe.world_from_camera @ step
    return TrackingResult(
        pose, seen[rows[agree & ~is_placed]], twist, is_first_step=True, starts_scale=carried is None
    )


def _in_world(old_xy: np.ndarray, new_xy: np.ndarray, least: int) -> np.ndarray:
    """Where some tracks move and others stand still, the world is the more widely spread part.

    The other is a bonnet in front of a moving camera, or traffic in front of a still one.
    """
    moves = np.linalg.norm(new_xy - old_xy, axis=1) > STILL_PX
    if min(moves.sum(), (~moves).sum()) >= max(least, len(moves) / 4):
        moving, still = (
            np.prod(np.ptp(np.quantile(new_xy[part], [0.1, 0.9], 0), 0)) for part in (moves, ~moves)
        )
        if moving > still:
            return moves
    return np.ones(len(moves), bool)
