"""Find and read a sequence's true poses."""

import re
from dataclasses import replace
from pathlib import Path

import numpy as np
from scipy.spatial.transform import Rotation

from tiepoint.core.errors import TiepointError
from tiepoint.core.poses import Trajectory, rigid
from tiepoint.io.text import read_numbers, read_text
from tiepoint.io.trajectories import read_trajectory

EUROC_TRUTH = "state_groundtruth_estimate0/data.csv"
EARTH_RADIUS_M = 6_378_137


def read_true_poses(path: Path) -> Trajectory:
    """A trajectory file, a 7-Scenes folder or KITTI's `oxts`. Bare rows stand for frames 0, 1, 2..."""
    if path.is_dir():
        truth = _read_oxts(path) if path.name == "oxts" else _read_seven_scenes(path)
    else:
        truth = read_trajectory(path)
    if truth.times is None and truth.frames is None:
        return replace(truth, frames=np.arange(len(truth.positions)))
    return truth


def find_true_poses(sequence: Path) -> Trajectory | None:
    """The first camera's, from where TUM, KITTI, 7-Scenes or EuRoC keeps them."""
    sequence = sequence.resolve()
    places = [sequence / "groundtruth.txt"]
    if sequence.parent.name == "sequences":
        places.append(sequence.parent.parent / "poses" / f"{sequence.name}.txt")
    if sequence.is_dir() and any(sequence.glob("frame-*.pose.txt")):
        places.append(sequence)
    places += [sequence / "mav0" / EUROC_TRUTH, sequence / EUROC_TRUTH, sequence / "oxts"]
    place = next(filter(Path.exists, places), None)
    if place is None:
        return None
    return replace(of_camera(read_true_poses(place), place), is_of_marker="rgbd_bonn" in sequence.name)


def of_camera(truth: Trajectory, path: Path) -> Trajectory:
    """EuRoC's truth is the body's pose, and `T_BS` leads from there to the camera. Other truth is kept."""
    sensor = path.absolute().parent.parent / "cam0/sensor.yaml"
    if not sensor.is_file():
        return truth
    body_from_camera = _numbers_after(r"T_BS:.*?data:\s*\[([^\]]*)", sensor, (4, 4))
    return replace(truth, world_from_camera=truth.world_from_camera @ body_from_camera)


def _read_seven_scenes(folder: Path) -> Trajectory:
    poses = []
    for image in sorted(folder.glob("frame-*.color.*")):
        path = folder / f"{image.name.partition('.')[0]}.pose.txt"
        poses.append(read_numbers(path, [4]))
        if len(poses[-1]) != 4:
            raise TiepointError(f"{path}: is not a 4x4 matrix")
    if not poses:
        raise TiepointError(f"{folder}: is a folder, and not a sequence of 7-Scenes")
    return Trajectory(np.array(poses))


def _read_oxts(folder: Path) -> Trajectory:
    """A synchronised KITTI raw drive's inertial unit, on Mercator's map as in the devkit.

    Where the day's calibration is there, the poses are the rectified left camera's.
    """
    files = sorted(folder.glob("data/[0-9]*.txt"))
    if not files:
        raise TiepointError(f"{folder}: holds no data")
    rows = np.array([read_numbers(file, [30])[0] for file in files])
    latitude, longitude = np.radians(rows[:, :2].T)
    radius_m = EARTH_RADIUS_M * np.cos(latitude[0])
    north_m = radius_m * np.log(np.tan(np.pi / 4 + latitude / 2))
    positions = np.column_stack([radius_m * longitude, north_m, rows[:, 2]])
    poses = rigid(Rotation.from_euler("xyz", rows[:, 3:6]).as_matrix(), positions - positions[0])
    day = folder.absolute().parents[1]
    links = [day / f"calib_{name}.txt" for name in ("imu_to_velo", "velo_to_cam", "cam_to_cam")]
    if all(map(Path.is_file, links)):
        velo_from_imu, camera_from_velo = (
            rigid(_numbers_after(r"^R:([^\n]*)", link, (3, 3)), _numbers_after(r"^T:([^\n]*)", link, (3,)))
            for link in links[:2]
        )
        rectified_from_camera = rigid(_numbers_after(r"^R_rect_00:([^\n]*)", links[2], (3, 3)), np.zeros(3))
        poses = poses @ np.linalg.inv(rectified_from_camera @ camera_from_velo @ velo_from_imu)
    return Trajectory(poses)


def _numbers_after(pattern: str, path: Path, shape: tuple[int, ...]) -> np.ndarray:
    found = re.search(pattern, read_text(path), re.DOTALL | re.MULTILINE)
    try:
        return np.array((found[1] if found else "").replace(",", " ").split(), float).reshape(shape)
    except ValueError:
        raise TiepointError(f"{path}: does not say where the camera is mounted") from None
