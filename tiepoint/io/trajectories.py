"""Trajectory files: TUM and KITTI text, and the poses table."""

from collections.abc import Mapping
from pathlib import Path
from typing import Any

import numpy as np
from scipy.spatial.transform import Rotation

from tiepoint.core.errors import TiepointError
from tiepoint.core.poses import Trajectory, rigid
from tiepoint.io.tables import TableWriter, read_table
from tiepoint.io.text import read_numbers, to_seconds


def read_trajectory(path: Path) -> Trajectory:
    """TUM (8 values a row), KITTI (12), or KITTI after a frame number (13)."""
    rows = read_numbers(path, (8, 12, 13))
    if not np.isfinite(rows).all():
        raise TiepointError(f"{path}: pose {np.isfinite(rows).all(axis=1).argmin() + 1} holds NaN")
    if rows.shape[1] == 8:
        _check_unit(np.linalg.norm(rows[:, 4:], axis=1), path, "a unit quaternion qx qy qz qw")
        poses = rigid(Rotation.from_quat(rows[:, 4:]).as_matrix(), rows[:, 1:4])
        return Trajectory(poses, times=to_seconds(rows[:, 0]))
    top = rows[:, -12:].reshape(-1, 3, 4)
    _check_unit(np.linalg.det(top[..., :3]), path, "a rotation matrix")
    frames = rows[:, 0].astype(int) if rows.shape[1] == 13 else np.arange(len(rows))
    return Trajectory(rigid(top[..., :3], top[..., 3]), frames=frames)


def write_tum(path: Path, trajectory: Trajectory) -> None:
    assert trajectory.times is not None
    quaternions_xyzw = Rotation.from_matrix(trajectory.world_from_camera[:, :3, :3]).as_quat()
    rows = np.column_stack([trajectory.times, trajectory.positions, quaternions_xyzw])
    np.savetxt(path, rows, ["%.6f"] + ["%.9f"] * 7)


def write_kitti(path: Path, trajectory: Trajectory) -> None:
    np.savetxt(path, trajectory.world_from_camera[:, :3].reshape(-1, 12), "%.9e")


def write_trajectory(
    folder: Path, trajectory: Trajectory, tracked: np.ndarray | bool, about: Mapping[str, Any]
) -> None:
    """As the poses table, and in both text formats."""
    with TableWriter(folder / "poses.parquet", "poses", about) as table:
        poses = trajectory.world_from_camera
        table.add(frame=trajectory.frames, time=trajectory.times, world_from_camera=poses, tracked=tracked)
    write_kitti(folder / "poses.txt", trajectory)
    write_tum(folder / "trajectory.txt", trajectory)


def read_poses(path: Path) -> Trajectory:
    """A poses table. Ground truth may lack frame numbers or times."""
    rows = read_table(path, "poses")
    frames, times = (None if np.isnan(rows[name]).any() else rows[name] for name in ("frame", "time"))
    return Trajectory(rows["world_from_camera"].reshape(-1, 4, 4).copy(), frames, times)


def _check_unit(values: np.ndarray, path: Path, expected: str) -> None:
    wrong = np.abs(values - 1) > 0.05
    if wrong.any():
        raise TiepointError(f"{path}: pose {wrong.argmax() + 1} does not hold {expected}")
