"""How far a pose may be off: its scatter against its landmarks, and the drift of the map that holds them."""

import numpy as np

from tiepoint.core.poses import adjoint, angle_rad, relative
from tiepoint.slam.map import NO_FRAME, Keyframe, Map
from tiepoint.slam.trajectory import FramePose

PARENT_SHARE = 0.5  # Of the most that any earlier keyframe shares with it.
SCALE_SIGMA = 0.01  # Calibrations, and every source of metres, leave about this share of a distance open.
TURN_SIGMA = 0.005  # A lens's calibration leaves about this share of a turn open, about each axis.
UNSEEN_RAD_S = 0.3  # How fast the view of a lost camera may stray from its guess.


def inherit_drift(world: Map, keyframe: Keyframe) -> None:
    """From the best placed of the earlier keyframes that it shares landmarks with, so loops lessen it."""
    if keyframe.is_anchor or keyframe.frame == NO_FRAME:
        return
    earlier = {number: count for number, count in keyframe.covisible.items() if number < keyframe.number}
    most = max(earlier.values(), default=0)
    parents = [number for number, count in earlier.items() if count >= PARENT_SHARE * most]
    drifts = (
        _carried(world.keyframes[n], keyframe.world_from_camera) for n in parents or [keyframe.number - 1]
    )
    keyframe.drift = min(drifts, key=lambda drift: np.trace(drift[3:, 3:])) + keyframe.scatter


def unseen(depth: float, span_s: float) -> np.ndarray:
    """The scatter of a pose that has been guessed for so long, in a scene at that depth."""
    return np.diag(np.square(UNSEEN_RAD_S * span_s * np.repeat([depth, 1], 3)))


def pose_covariance(frame: FramePose, world_from_camera: np.ndarray, gain: float = 1) -> np.ndarray:
    """(6, 6): of the position and of a small rotation, along the world's axes.

    `world_from_camera` is the frame's pose as it is reported, with lengths `gain` times the map's.
    """
    to_world = np.zeros((6, 6))
    to_world[:3, :3] = gain * world_from_camera[:3, :3]
    to_world[3:, 3:] = world_from_camera[:3, :3]
    covariance = (
        to_world @ (_carried(frame.keyframe, frame.world_from_camera) + frame.covariance) @ to_world.T
    )
    covariance[:3, :3] += SCALE_SIGMA**2 * np.outer(world_from_camera[:3, 3], world_from_camera[:3, 3])
    covariance[3:, 3:] += (TURN_SIGMA * angle_rad(world_from_camera)) ** 2 * np.eye(3)
    return covariance


def _carried(keyframe: Keyframe, world_from_camera: np.ndarray) -> np.ndarray:
    carry = adjoint(relative(world_from_camera, keyframe.world_from_camera))
    return carry @ keyframe.drift @ carry.T
