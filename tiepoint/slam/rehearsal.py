"""Compile every loop before a real-time run begins, by running a few frames of each kind of sensor."""

from functools import cache

import cv2
import numpy as np

from tiepoint.core.camera import Camera, Imu
from tiepoint.core.frame import Frame
from tiepoint.slam.inertial.factor import GRAVITY_M_S2
from tiepoint.slam.masking.masker import Masker
from tiepoint.slam.odometry_settings import OdometrySettings
from tiepoint.slam.system import KeyframeSlam

FOCAL_PX = 200
STEP_PX = 8
STEP_S = 0.1
COUNT = 8
DISPARITY_PX = 10
BASELINE_M = 0.1


@cache
def rehearse(is_fisheye: bool, is_pair: bool, has_imu: bool, has_masker: bool) -> None:
    """The camera slides along a wall, goes blind for a frame, and comes back to where it began."""
    wall = cv2.resize(np.random.default_rng(0).integers(0, 256, (40, 120), np.uint8), (480, 160))
    lens = Camera(fx=FOCAL_PX, fy=FOCAL_PX, cx=106, cy=80, fisheye=is_fisheye)
    imu = Imu.parse({"camera_from_imu": np.eye(4).tolist()}, "the rehearsal") if has_imu else None
    camera = lens.changed(right=lens.changed(translation_m=(-BASELINE_M, 0, 0)), imu=imu)
    depth_m = np.full((160, 213), FOCAL_PX * BASELINE_M / DISPARITY_PX)
    for views, depth in [(1, None), (1, depth_m), *[(2, None)] * is_pair]:
        slam = KeyframeSlam(OdometrySettings(), camera, masker=Masker() if has_masker else None)
        perceive = Masker().perception
        for number, left in enumerate([*range(0, COUNT * STEP_PX, STEP_PX), 250, 0]):
            images = [wall[:, left + DISPARITY_PX * view :][:, :213] for view in range(views)]
            samples = np.tile([0, 0, 0, 0, 0, -GRAVITY_M_S2, 0], (10, 1))
            samples[:, 0] = (number + np.linspace(-0.9, 0, 10)) * STEP_S
            slam.step(perceive(Frame(number * STEP_S, images, depth, imu=samples)))
