"""A sequence's true poses, for scoring and for training."""

from pathlib import Path

from tiepoint.core.poses import Trajectory
from tiepoint.evaluation.truth import of_camera, read_true_poses


def camera_poses(path: Path) -> Trajectory:
    return of_camera(read_true_poses(path), path)
