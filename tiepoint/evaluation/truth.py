"""Find and read a sequence's true poses."""

import re
from dataclasses import replace
from pathlib import Path

import numpy as np

from tiepoint.core.errors import TiepointError
from tiepoint.core.poses import Trajectory, from_vector
from tiepoint.evaluation.oxts import read_oxts
from tiepoint.io.calibration import read_calibration
from tiepoint.io.calibration.values import load_document
from tiepoint.io.text import read_numbers, read_text
from tiepoint.io.trajectories import read_trajectory

EUROC_TRUTH = "state_groundtruth_estimate0/data.csv"
_CAMERA_FOLDER = re.compile(r"cam\d|image_0?[0-3]|rgb")


def read_true_poses(path: Path) -> Trajectory:
    """A trajectory file, a 7-Scenes folder or KITTI's `oxts`. Bare rows stand for frames 0, 1, 2..."""
    if path.is_dir():
        truth = read_oxts(path) if path.name == "oxts" else _read_seven_scenes(path)
    else:
        truth = read_trajectory(path)
    if truth.times is None and truth.frames is None:
        return replace(truth, frames=np.arange(len(truth.positions)))
    return truth


def find_true_poses(sequence: Path) -> Trajectory | None:
    """The first camera's, from where TUM, KITTI, 7-Scenes or EuRoC keeps them.

    For one camera's folder within a sequence, they are that camera's.
    """
    sequence = sequence.resolve()
    folder = sequence.parent if sequence.name == "data" else sequence
    camera = folder.name if _CAMERA_FOLDER.fullmatch(folder.name) else ""
    sequence = folder.parent if camera and not (folder / "groundtruth.txt").exists() else sequence
    places = [sequence / "groundtruth.txt"]
    if sequence.parent.name == "sequences":
        places.append(sequence.parent.parent / "poses" / f"{sequence.name}.txt")
    if sequence.is_dir() and any(sequence.glob("frame-*.pose.txt")):
        places.append(sequence)
    places += [sequence / "mav0" / EUROC_TRUTH, sequence / EUROC_TRUTH, sequence / "oxts"]
    place = next(filter(Path.exists, places), None)
    if place is None:
        return None
    truth = of_camera(read_true_poses(place), place, camera if camera.startswith("cam") else "cam0")
    if re.fullmatch(r"image_0?[13]", camera):
        truth = _of_kittis_right(truth, folder)
    return replace(truth, is_of_marker="rgbd_bonn" in sequence.name)


def of_camera(truth: Trajectory, path: Path, camera: str = "cam0") -> Trajectory:
    """EuRoC's truth is the body's pose, and `T_BS` leads from there to the camera. Other truth is kept."""
    sensor = path.absolute().parent.parent / camera / "sensor.yaml"
    if not sensor.is_file():
        return truth
    body_from_camera = load_document(read_text(sensor), sensor).numbers("T_BS", counts=(16,)).reshape(4, 4)
    return replace(truth, world_from_camera=truth.world_from_camera @ body_from_camera)


def _of_kittis_right(truth: Trajectory, folder: Path) -> Trajectory:
    """KITTI's truth is camera 0's. The right cameras are half a metre from it."""
    places = [folder.parent / "calib.txt", folder.parent.parent / "calib_cam_to_cam.txt"]
    place = next(filter(Path.is_file, places), None)
    right = (
        read_calibration(place, [str(folder.with_name("image_0")), str(folder)]).camera.right
        if place
        else None
    )
    if right is None:
        raise TiepointError(
            f"{folder}: no calibration says where it is beside camera 0, whose truth is known"
        )
    right_from_first = from_vector(np.r_[right.translation_m, right.rotation or np.zeros(3)])
    return replace(truth, world_from_camera=truth.world_from_camera @ np.linalg.inv(right_from_first))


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
