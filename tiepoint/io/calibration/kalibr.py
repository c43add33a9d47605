"""Kalibr's camera chains, and EuRoC's `sensor.yaml`, which describes one camera in the same words."""

import re
from collections.abc import Sequence
from pathlib import Path, PurePath

import numpy as np

from tiepoint.core.errors import TiepointError
from tiepoint.io.calibration.values import Document, Values, intrinsics, lens, pose, relative_pose

_NOISE = {
    "gyro_noise": "gyroscope_noise_density",
    "accel_noise": "accelerometer_noise_density",
    "gyro_walk": "gyroscope_random_walk",
    "accel_walk": "accelerometer_random_walk",
}


def is_chain(file: Document) -> bool:
    return file.part("cam0").has("intrinsics")


def is_sensor(file: Document) -> bool:
    return file.has("intrinsics") and file.has("distortion_model", "camera_model", "resolution")


def cameras_of(chain: Document, views: Sequence[str]) -> list[Document]:
    """The chain's cameras that the views name, by topic or by folder. Otherwise its first ones."""
    cameras: list[Document] = []
    while chain.has(key := f"cam{len(cameras)}"):
        cameras.append(chain.part(key))
    numbers = [_number(view, cameras) for view in views]
    if numbers and len(set(numbers) - {None}) == len(numbers):
        return [cameras[number] for number in numbers if number is not None]
    return cameras


def camera(file: Document) -> Values:
    models = [file.get("distortion_model"), file.get("camera_model")]
    if models[0] is None and models[1] == "pinhole":  # Here it names the projection, for a fisheye too.
        models = []
    values = lens(file.numbers("distortion_coeffs", "distortion_coefficients"), models, file.name)
    fx, fy, cx, cy = file.numbers("intrinsics", counts=(4,))
    values |= intrinsics(np.array([[fx, 0, cx], [0, fy, cy], [0, 0, 1]]))
    return values | {"size": file.numbers("resolution", counts=(0, 2)).tolist() or None}


def second_camera(left: Document, right: Document) -> Values:
    poses = [_body_from_camera(each) for each in (left, right)]
    if poses[0] is not None and poses[1] is not None:
        return camera(right) | relative_pose(poses[0], poses[1])
    numbers = [re.findall(r"cam(\d+)$", str(each.name)) for each in (left, right)]
    if not (all(numbers) and int(numbers[1][0]) == int(numbers[0][0]) + 1 and right.has("T_cn_cnm1")):
        raise TiepointError(
            f"{right.name}: has no T_cn_cnm1, T_cam_imu or T_BS that leads from the left camera"
        )
    right_from_left = right.numbers("T_cn_cnm1", counts=(16,)).reshape(4, 4)
    return camera(right) | pose(right_from_left[:3, :3], right_from_left[:3, 3])


def is_imu(file: Document) -> bool:
    return any(each.has(*_NOISE.values()) for each in (file, file.part("imu0")))


def imu_files_beside(path: Path) -> list[Path]:
    """Where Kalibr, OpenVINS, TUM-VI and EuRoC keep the IMU's file, given the cameras'."""
    name = re.sub("(camchain-)?imucam", "imu", path.name)
    places = [path.with_name(each) for each in (name, "imu.yaml", "imu_config.yaml") if each != path.name]
    return [*places, path.absolute().parent.parent / "imu0/sensor.yaml"]


def imu(camera: Document | None, file: Document | None) -> Values:
    """What a camera's entry and an IMU's file say of the IMU.

    Kalibr's `T_cam_imu` leads to the IMU itself. EuRoC's `T_BS` leads to the body, as the IMU's own does.
    """
    values: Values = {}
    body_from_imu = np.eye(4)
    if file:
        file = file.part("imu0") if file.has("imu0") else file
        values = {key: figure for key, name in _NOISE.items() if (figure := file.number(name))}
        if camera and camera.has("T_BS") and file.has("T_BS"):
            body_from_imu = file.numbers("T_BS", counts=(16,)).reshape(4, 4)
    if camera and (body_from_camera := _body_from_camera(camera)) is not None:
        values["camera_from_imu"] = (np.linalg.pinv(body_from_camera.reshape(4, 4)) @ body_from_imu).tolist()
        values["time_offset_s"] = camera.number("timeshift_cam_imu") or 0
    return values


def _body_from_camera(file: Document) -> np.ndarray | None:
    if file.has("T_BS", "T_imu_cam"):
        return file.numbers("T_BS", "T_imu_cam", counts=(16,))
    if file.has("T_cam_imu"):
        return np.linalg.pinv(file.numbers("T_cam_imu", counts=(16,)).reshape(4, 4))
    return None


def _number(view: str, cameras: list[Document]) -> int | None:
    for number, each in enumerate(cameras):
        if view.removesuffix("/compressed") == each.get("rostopic"):
            return number
    folders = PurePath(view).parts[-2:]
    return next((number for number in range(len(cameras)) if f"cam{number}" in folders), None)
