"""Trajectory files: TUM and KITTI text, and the poses table."""

import re
from dataclasses import replace
from pathlib import Path
from typing import TextIO

import numpy as np
from scipy.spatial.transform import Rotation

from tiepoint.core.errors import TiepointError
from tiepoint.core.poses import Trajectory, rigid
from tiepoint.io.tables import read_about, read_table
from tiepoint.io.text import find_columns, read_header, read_numbers, to_seconds

_UNITS_S = {"ms": 1e-3, "us": 1e-6, "µs": 1e-6, "ns": 1e-9}
# What each column of a timed pose may be called, in lower case and with no unit.
_COLUMNS = (
    r"t|ts|.*(time|stamp).*",
    *(rf"(t|p|p_\w+|pos|.*(position|translation))?[._]?{axis}(_m)?" for axis in "xyz"),
    *(rf"(q|q_\w+|quat|.*(quaternion|orientation|rotation))[._]?{part}" for part in "xyzw"),
)
# The same columns' places in a file with no header, by its width: positions alone, TUM, and EuRoC.
_PLACES = {4: [0, 1, 2, 3], 8: [0, 1, 2, 3, 4, 5, 6, 7], 17: [0, 1, 2, 3, 5, 6, 7, 4]}


def read_trajectory(path: Path) -> Trajectory:
    """Timed poses as TUM, EuRoC or a header lays them out, or KITTI's 12 values, perhaps after a number.

    Rows come in order of time. A run's own text file gets its frames and times from the run's table.
    """
    names = read_header(path)
    places = find_columns(names, _COLUMNS)
    rows = read_numbers(path, [len(names)] if places else [*_PLACES, 12, 13])
    if not np.isfinite(rows).all():
        raise TiepointError(f"{path}: pose {np.isfinite(rows).all(axis=1).argmin() + 1} holds NaN")
    if places := places or _PLACES.get(rows.shape[1]):
        unit = re.search(r"[\[(_ ]([muµn]s)\b", names[places[0]]) if len(names) == rows.shape[1] else None
        trajectory = _from_timed_rows(rows[:, places], unit and _UNITS_S[unit[1]], path)
    else:
        trajectory = _from_kitti_rows(rows, path)
    return _own_run(path, trajectory) or trajectory


def _from_timed_rows(rows: np.ndarray, unit_s: float | None, path: Path) -> Trajectory:
    """From a time, a position, and perhaps a quaternion x, y, z, w."""
    quaternions = rows[:, 4:] if rows[:, 4:].any() else np.tile([0, 0, 0, 1.0], (len(rows), 1))
    _check_unit(np.linalg.norm(quaternions, axis=1), path, "a unit quaternion qx qy qz qw")
    order = np.argsort(rows[:, 0], kind="stable")
    poses = rigid(Rotation.from_quat(quaternions).as_matrix(), rows[:, 1:4])
    return Trajectory(poses[order], times=(rows[:, 0] * unit_s if unit_s else to_seconds(rows[:, 0]))[order])


def _from_kitti_rows(rows: np.ndarray, path: Path) -> Trajectory:
    top = rows[:, -12:].reshape(-1, 3, 4)
    _check_unit(np.linalg.det(top[..., :3]), path, "a rotation matrix")
    poses = rigid(top[..., :3], top[..., 3])
    if rows.shape[1] == 12:
        return Trajectory(poses)
    order = np.argsort(rows[:, 0], kind="stable")
    stamps = rows[order, 0]
    if (stamps % 1 == 0).all() and stamps[-1] < 1e9:
        return Trajectory(poses[order], frames=stamps.astype(int))
    return Trajectory(poses[order], times=to_seconds(stamps))


def _own_run(path: Path, trajectory: Trajectory) -> Trajectory | None:
    table = path.with_name("poses.parquet")
    if path.name not in ("poses.txt", "trajectory.txt") or not table.is_file():
        return None
    own = read_poses(table)
    if not read_about(table, "poses").get("is_timed", True):
        own = replace(own, times=None)
    is_alike = own.positions.shape == trajectory.positions.shape
    return own if is_alike and np.allclose(own.positions, trajectory.positions, atol=1e-6) else None


def write_tum(path: Path | TextIO, trajectory: Trajectory) -> None:
    assert trajectory.times is not None
    quaternions_xyzw = Rotation.from_matrix(trajectory.world_from_camera[:, :3, :3]).as_quat()
    rows = np.column_stack([trajectory.times, trajectory.positions, quaternions_xyzw])
    np.savetxt(path, rows, ["%.6f"] + ["%.9f"] * 7)


def write_kitti(path: Path | TextIO, trajectory: Trajectory) -> None:
    np.savetxt(path, trajectory.world_from_camera[:, :3].reshape(-1, 12), "%.9e")


def read_poses(path: Path) -> Trajectory:
    """A poses table. Ground truth may lack frame numbers or times."""
    rows = read_table(path, "poses")
    frames, times = (None if np.isnan(rows[name]).any() else rows[name] for name in ("frame", "time"))
    return Trajectory(rows["world_from_camera"].reshape(-1, 4, 4).copy(), frames, times)


def _check_unit(values: np.ndarray, path: Path, expected: str) -> None:
    wrong = np.abs(values - 1) > 0.05
    if wrong.any():
        raise TiepointError(f"{path}: pose {wrong.argmax() + 1} does not hold {expected}")
