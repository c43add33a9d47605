"""Rigid motions as 4x4 float64 matrices, in metres."""

from dataclasses import dataclass

import numpy as np


@dataclass(frozen=True)
class Trajectory:
    """Poses (N, 4, 4), with their frame numbers and times in seconds, where those are known."""

    world_from_camera: np.ndarray
    frames: np.ndarray | None = None
    times: np.ndarray | None = None
    is_of_marker: bool = False
    """True of a truth that is known to be a motion-capture marker's, whose axes are not the camera's."""

    @property
    def positions(self) -> np.ndarray:
        return self.world_from_camera[:, :3, 3]


def rigid(rotation: np.ndarray, translation: np.ndarray) -> np.ndarray:
    """Rotations (..., 3, 3) and translations (..., 3) as poses (..., 4, 4)."""
    pose = np.zeros((*rotation.shape[:-2], 4, 4))
    pose[..., :3, :3] = rotation
    pose[..., :3, 3] = translation
    pose[..., 3, 3] = 1
    return pose


def from_vector(motion: np.ndarray) -> np.ndarray:
    """(..., 6), a translation and then a rotation vector in radians, as poses."""
    from scipy.spatial.transform import Rotation  # Slow to load, and several commands need no pose.

    motion = np.array(motion, np.float64)
    return rigid(Rotation.from_rotvec(motion[..., 3:]).as_matrix(), motion[..., :3])


def to_vector(pose: np.ndarray) -> np.ndarray:
    from scipy.spatial.transform import Rotation

    return np.concatenate([pose[..., :3, 3], Rotation.from_matrix(pose[..., :3, :3]).as_rotvec()], axis=-1)


def relative(world_from_a: np.ndarray, world_from_b: np.ndarray) -> np.ndarray:
    """`a_from_b`. A true inverse, because data sets' rotations are not quite orthonormal."""
    return np.linalg.solve(world_from_a, world_from_b)


def transform(pose: np.ndarray, points: np.ndarray) -> np.ndarray:
    return points @ pose[:3, :3].T + pose[:3, 3]


def adjoint(a_from_b: np.ndarray) -> np.ndarray:
    """(..., 6, 6): how poses carry a small translation and rotation from frame b into frame a."""
    rotation = a_from_b[..., :3, :3]
    carried = np.zeros((*rotation.shape[:-2], 6, 6))
    carried[..., :3, :3] = carried[..., 3:, 3:] = rotation
    carried[..., :3, 3:] = np.cross(a_from_b[..., :3, 3:], rotation, axis=-2)
    return carried


def angle_rad(pose: np.ndarray) -> np.ndarray:
    """How far poses (..., 4, 4) turn, from the trace, as KITTI's devkit measures it."""
    return np.arccos(np.clip((np.trace(pose[..., :3, :3], axis1=-2, axis2=-1) - 1) / 2, -1, 1))


def view_change_rad(step: np.ndarray, depth: float | np.ndarray) -> np.ndarray:
    """By about what angle steps (..., 4, 4) move a scene at that depth through the view."""
    return angle_rad(step) + np.linalg.norm(step[..., :3, 3], axis=-1) / depth


def fit_similarity(source: np.ndarray, goal: np.ndarray, scaled: bool) -> tuple[np.ndarray, float]:
    """Umeyama's least squares: the pose and scale for which `pose(scale * source)` is nearest `goal`."""
    centred_source = source - source.mean(0)
    centred_goal = goal - goal.mean(0)
    left, spread, right = np.linalg.svd(centred_goal.T @ centred_source)
    signs = np.array([1, 1, np.sign(np.linalg.det(left @ right))])
    rotation = left * signs @ right
    extent = np.square(centred_source).sum()
    scale = float(spread @ signs / extent) if scaled and extent > 0 else 1.0
    return rigid(rotation, goal.mean(0) - scale * rotation @ source.mean(0)), scale
