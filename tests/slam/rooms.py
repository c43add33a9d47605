"""A rendered room, and a flight through it with the IMU samples that its exact path implies."""

import cv2
import numpy as np
from scipy.spatial.transform import Rotation

from tiepoint import Camera, Frame, Imu
from tiepoint.core.poses import from_vector, relative
from tiepoint.lab.demo.render import Panel, photo, render

CAMERA = Camera(fx=260, fy=260, cx=159.5, cy=119.5)
SIZE = 320, 240
BASELINE_M = 0.2
DOWN = np.array([0.0, 1, 0])
CAMERA_FROM_IMU = from_vector([0.05, -0.03, 0.02, 1.2, -0.4, 0.7])
IMU = Imu(camera_from_imu=CAMERA_FROM_IMU.tolist())
GYRO_BIAS, ACCEL_BIAS = [0.01, -0.02, 0.03], [0.04, -0.03, 0.05]


def walls(names=("coffee", "immunohistochemistry", "astronaut", "cat")):
    corners = [(-3, -2, 3), (3, -2, 3), (3, -2, -3), (-3, -2, -3)]
    along = [(6, 0, 0), (0, 0, -6), (-6, 0, 0), (0, 0, 6)]
    return [Panel(photo(name), *edge, (0, 4, 0)) for name, *edge in zip(names, corners, along, strict=True)]


def flight(times_s):
    """At rest until 0 s, and then swaying in every direction, facing a corner."""
    eased = np.maximum(times_s, 0)[:, None] ** 3 / (np.maximum(times_s, 0)[:, None] ** 2 + 0.2)
    sway = np.sin(eased * [1.7, 2.3, 1.3, 1.1, 0.9, 1.9]) * [0.6, 0.25, 0.4, 0.08, 0.25, 0.15]
    return from_vector([0, 0, 0, 0, 0.6, 0]) @ from_vector(sway)


def imu_samples(start_s, stop_s, offset_s=0.0):
    """At 200 Hz, by finite differences, with the default noise and constant biases."""
    times_s, step_s = np.arange(start_s, stop_s, 0.005), 1e-3
    before, now, after = (flight(times_s + shift) @ CAMERA_FROM_IMU for shift in (-step_s, 0, step_s))
    rates = Rotation.from_matrix(relative(before, after)[:, :3, :3]).as_rotvec() / (2 * step_s)
    pushes = (before + after - 2 * now)[:, :3, 3] / step_s**2 - 9.81 * DOWN
    readings = np.hstack([rates + GYRO_BIAS, np.einsum("nji,nj->ni", now[:, :3, :3], pushes) + ACCEL_BIAS])
    noise = np.repeat([IMU.gyro_noise, IMU.accel_noise], 3) * np.sqrt(200)
    return np.column_stack(
        [times_s + offset_s, readings + np.random.default_rng(0).normal(0, noise, readings.shape)]
    )


def shoot(times_s):
    """For each time: the left image, the right one, and the left one's depth."""
    room, shots = walls(), []
    for pose in flight(times_s):
        left, depth_m = render(room, CAMERA, pose, SIZE)[:2]
        right = render(room, CAMERA, pose @ from_vector([BASELINE_M, 0, 0, 0, 0, 0]), SIZE)[0]
        shots.append((*(cv2.GaussianBlur(image[..., 1], (0, 0), 0.6) for image in (left, right)), depth_m))
    return shots


def frames(times_s, shots, sensor, samples=None, blind=()):
    last_s = times_s[0] - 0.1
    for number, (time_s, (left, right, depth_m)) in enumerate(zip(times_s, shots, strict=True)):
        sees = np.uint8(number not in blind)
        images = [left * sees, right * sees][: 1 + (sensor == "stereo")]
        own = None if samples is None else samples[(samples[:, 0] > last_s) & (samples[:, 0] <= time_s)]
        yield Frame(time_s, images, depth_m * sees if sensor == "depth" else None, imu=own)
        last_s = time_s
