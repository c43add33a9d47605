"""Every frame's observations, kept so that all poses can be refined against the finished map."""

import numpy as np

from tiepoint.core.poses import from_vector, relative, to_vector
from tiepoint.slam.adjust import adjust
from tiepoint.slam.results import TrackingResult
from tiepoint.slam.tracker import HELD, MapTracker

ADJUSTED_AT_ONCE = 16  # Keyframes. The solver's memory grows with them.


def refine_path(tracker: MapTracker, times: np.ndarray, frames: list[TrackingResult]) -> np.ndarray:
    """`world_from_camera` (N, 4, 4). Lost frames are placed between the tracked ones around them."""
    world, sensor = tracker.world, tracker.sensor
    for start in range(0, len(world.keyframes), ADJUSTED_AT_ONCE):
        free = world.keyframes[start : start + ADJUSTED_AT_ONCE]
        adjust(world, free, world.keyframes[max(start - HELD, 0) : start], sensor, iterations=15)
    poses = np.array([frame.world_from_camera for frame in frames])
    tracked = np.flatnonzero([len(frame.observations) for frame in frames])
    correction = np.eye(4)  # The last frame's, as a start for the next.
    for number in tracked:
        seen = frames[number].observations
        refined, _ = sensor.refine(correction @ poses[number], world.points[seen.ids], seen.measured)
        correction, poses[number] = refined @ np.linalg.inv(poses[number]), refined
    for before, after in zip(tracked, [*tracked[1:], None], strict=False):
        if after is None:
            poses[before + 1 :] = poses[before]
        elif after > before + 1:
            shares = (times[before + 1 : after] - times[before]) / (times[after] - times[before] or 1)
            motion = to_vector(relative(poses[before], poses[after]))
            poses[before + 1 : after] = poses[before] @ from_vector(shares[:, None] * motion)
    return poses
