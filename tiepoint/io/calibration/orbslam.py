"""The settings files of ORB-SLAM 2 and 3."""

import numpy as np

from tiepoint.io.calibration import ros
from tiepoint.io.calibration.values import Document, Values, lens, relative_pose

_DEPTH_SCALE = ("RGBD.DepthMapFactor", "DepthMapFactor")
_NOISE = {
    "gyro_noise": "IMU.NoiseGyro",
    "accel_noise": "IMU.NoiseAcc",
    "gyro_walk": "IMU.GyroWalk",
    "accel_walk": "IMU.AccWalk",
}


def is_settings(file: Document) -> bool:
    return file.has("Camera.fx", "Camera1.fx")


def first_camera(file: Document) -> Values:
    """Where `LEFT` describes the raw images, `Camera` is for those that ORB-SLAM rectifies them to."""
    if file.has("LEFT.K"):
        return ros.camera(_camera_info(file, "LEFT"))
    values = _camera(file, "Camera1" if file.has("Camera1.fx") else "Camera")
    return values | {"depth_scale": file.number(*_DEPTH_SCALE)}


def second_camera(file: Document) -> Values | None:
    if file.has("LEFT.K"):
        return ros.second_camera(_camera_info(file, "LEFT"), _camera_info(file, "RIGHT"))
    if file.has("Stereo.T_c1_c2", "Tlr"):
        left_from_right = file.numbers("Stereo.T_c1_c2", "Tlr", counts=(12, 16))
        return _camera(file, "Camera2") | relative_pose(np.eye(4), left_from_right)
    values = first_camera(file)
    if values.pop("depth_scale") or not values["fx"]:  # An RGB-D camera's baseline is only a weight.
        return None
    baseline_m = file.number("Stereo.b") or (file.number("Camera.bf") or 0) / values["fx"]
    return values | {"translation_m": (-baseline_m, 0, 0)} if baseline_m else None


def imu(file: Document) -> Values:
    """Its noise figures are densities, which ORB-SLAM itself scales by `IMU.Frequency`."""
    values: Values = {key: figure for key, name in _NOISE.items() if (figure := file.number(name))}
    if file.has("IMU.T_b_c1", "Tbc"):
        imu_from_camera = file.numbers("IMU.T_b_c1", "Tbc", counts=(16,)).reshape(4, 4)
        values["camera_from_imu"] = np.linalg.pinv(imu_from_camera).tolist()
    return values


def _camera(file: Document, prefix: str) -> Values:
    values: Values = {
        name: file.numbers(f"{prefix}.{name}", counts=(1,))[0] for name in ("fx", "fy", "cx", "cy")
    }
    model = [file.get("Camera.type", "Camera.model") or "pinhole"]
    is_fisheye = lens(np.empty(0), model, file.name)["fisheye"]
    names = ["k1", "k2", "k3", "k4"] if is_fisheye else ["k1", "k2", "p1", "p2", "k3"]
    if not is_fisheye and file.has(f"{prefix}.k4"):
        names += ["k4", "k5", "k6"]
    coefficients = np.array([file.number(f"{prefix}.{name}") or 0 for name in names], float)
    size = file.size(("Camera.width", "Camera.cols"), ("Camera.height", "Camera.rows"))
    return values | lens(coefficients, model, file.name) | {"size": size}


def _camera_info(file: Document, side: str) -> Document:
    content = {key: file.get(f"{side}.{key}") for key in ("K", "D", "R", "P", "width", "height")}
    return Document(content | {"distortion_model": "plumb_bob"}, f"{file.name}: {side}")
