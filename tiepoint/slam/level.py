"""Turn results so that z points up, as ROS has it. x is the first camera's forward direction, made level."""

from dataclasses import replace

import numpy as np

from tiepoint.core.poses import rigid
from tiepoint.slam.results import CameraPath, PoseEstimate

UP = np.array([0.0, 0, 1])
STEEPEST = 0.9  # Where z is nearer to the vertical, as in a world that is level already, x stays x.


def level_from_world(gravity: np.ndarray) -> np.ndarray:
    ahead = np.eye(3)[0 if abs(gravity[2]) > STEEPEST else 2]
    left = np.cross(-gravity, ahead)
    left /= np.linalg.norm(left)
    return rigid(np.array([np.cross(left, -gravity), left, -gravity]), np.zeros(3))


def levelled_pose(pose: PoseEstimate) -> PoseEstimate:
    """As it is, while gravity is unknown."""
    if pose.gravity is None:
        return pose
    turn = level_from_world(pose.gravity)
    return replace(
        pose,
        world_from_camera=turn @ pose.world_from_camera,
        landmarks_xyz=pose.landmarks_xyz @ turn[:3, :3].T,
        velocity_m_s=turn[:3, :3] @ pose.velocity_m_s,
        covariance=_turned_covariances(turn, pose.covariance),
        gravity=-UP,
    )


def levelled_path(path: CameraPath) -> CameraPath:
    if path.gravity is None:
        return replace(path, notes=(*path.notes, "the world is not level, since gravity was not measured"))
    turn = level_from_world(path.gravity)
    saved = path.map
    if saved:
        arrays = dict(saved.arrays, world_from_camera=turn @ saved.arrays["world_from_camera"])
        for name in {"points", "surface_points", "gravity"} & set(arrays):
            arrays[name] = (arrays[name] @ turn[:3, :3].T).astype(arrays[name].dtype)
        saved = replace(saved, arrays=arrays)
    return replace(
        path,
        world_from_camera=turn @ path.world_from_camera,
        points=_turned(turn, path.points),
        map=saved,
        velocities_m_s=_turned(turn, path.velocities_m_s),
        covariances=_turned_covariances(turn, path.covariances),
        gravity=-UP,
    )


def _turned(turn: np.ndarray, vectors: np.ndarray | None) -> np.ndarray | None:
    return None if vectors is None else vectors @ turn[:3, :3].T


def _turned_covariances(turn: np.ndarray, covariances: np.ndarray | None) -> np.ndarray | None:
    both = np.kron(np.eye(2), turn[:3, :3])
    return None if covariances is None else both @ covariances @ both.T
