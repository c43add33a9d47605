"""What a camera measures of a point, and the pose that best explains its measurements."""

from dataclasses import dataclass

import cv2
import numpy as np

from tiepoint.core.camera import NOWHERE, Camera
from tiepoint.core.poses import from_vector, transform
from tiepoint.slam.pose import refine_pose
from tiepoint.slam.settings import MappingSettings

INLIER_SIGMAS = 4.0
ROBUST_SIGMAS = 2.0
# A depth camera measures disparity. This baseline turns its depth errors into comparable pixels.
DEPTH_BASELINE_M = 0.075


def depth_tolerance_m(depth_m: np.ndarray) -> np.ndarray:
    """A depth camera's error grows with the square of the distance."""
    return 0.05 + 0.015 * depth_m**2


@dataclass(frozen=True)
class Sensor:
    """A measurement is an undistorted pixel and a disparity, which is NaN where there is no depth.

    A stereo pair has a real `baseline_m`. For a depth camera, it turns depth errors into pixels.
    """

    camera: Camera
    baseline_m: float
    settings: MappingSettings

    @property
    def sigmas(self) -> np.ndarray:
        return np.array([self.settings.pixel_noise, self.settings.pixel_noise, self.settings.disparity_noise])

    def measure(self, xy: np.ndarray, depths_m: np.ndarray, angular_velocity: np.ndarray) -> np.ndarray:
        """As of the middle row's instant. `angular_velocity` is the camera's rotation vector per second."""
        disparity = self.camera.fx * self.baseline_m / np.where(depths_m > 0, depths_m, np.nan)
        return np.column_stack([self.camera.undistort(xy) + self._skew(xy, angular_velocity), disparity])

    def pixels(
        self, world_from_camera: np.ndarray, points: np.ndarray, angular_velocity: np.ndarray
    ) -> np.ndarray:
        """Where points in the world appear in the real image."""
        xy = self.camera.project(transform(np.linalg.inv(world_from_camera), points))
        return np.where(xy == NOWHERE, xy, xy - self._skew(xy, angular_velocity))

    def lift(self, measured: np.ndarray) -> np.ndarray:
        return self.camera.lift(measured[:, :2], self.camera.fx * self.baseline_m / measured[:, 2])

    def errors(self, world_from_camera: np.ndarray, points: np.ndarray, measured: np.ndarray) -> np.ndarray:
        """(N, 3), in standard deviations. A missing disparity has no error."""
        local = transform(np.linalg.inv(world_from_camera), points)
        expected = local @ self.camera.matrix.T
        expected[:, 2] = self.camera.fx * self.baseline_m
        return np.nan_to_num((expected / local[:, 2:].clip(1e-3) - measured) / self.sigmas)

    def refine(
        self, guess: np.ndarray, points: np.ndarray, measured: np.ndarray
    ) -> tuple[np.ndarray, np.ndarray]:
        """`world_from_camera` by Gauss-Newton under a Cauchy loss, and which measurements agree with it."""
        numbers = np.array([self.camera.fx, self.camera.fy, self.camera.cx, self.camera.cy, self.baseline_m])
        start, points, measured = map(np.ascontiguousarray, (np.linalg.inv(guess), points, measured))
        pose = np.linalg.inv(refine_pose(start, points, measured, numbers, self.sigmas, ROBUST_SIGMAS))
        return pose, np.linalg.norm(self.errors(pose, points, measured), axis=1) <= INLIER_SIGMAS

    def search(
        self, points: np.ndarray, measured: np.ndarray, random: np.random.Generator
    ) -> tuple[np.ndarray, np.ndarray] | None:
        """The same with no guess, by RANSAC; None if too few agree."""
        if len(points) < self.settings.least_inliers:
            return None
        order = random.permutation(len(points))  # OpenCV's own draws cannot be seeded.
        found, rotation, translation, inliers = cv2.solvePnPRansac(
            points[order],
            measured[order, :2].copy(),
            self.camera.matrix,
            None,
            iterationsCount=300,
            reprojectionError=3.0,
            flags=cv2.SOLVEPNP_AP3P,
        )
        if not found or len(inliers) < self.settings.least_inliers:
            return None
        return self.refine(np.linalg.inv(from_vector(np.append(translation, rotation))), points, measured)

    def _skew(self, xy: np.ndarray, angular_velocity: np.ndarray) -> np.ndarray:
        """How far pixels moved between their row's instant and the middle row's.

        Left in, a rolling shutter's skew in a fast turn is mistaken for a translation.
        """
        if not self.camera.readout_s or not angular_velocity.any():
            return np.zeros(xy.shape)
        camera, (pitch, yaw, roll) = self.camera, angular_velocity.tolist()
        x, y = (xy[:, 0] - camera.cx) / camera.fx, (xy[:, 1] - camera.cy) / camera.fy
        delays_s, closing = y * (camera.fy / camera.cy * camera.readout_s / 2), pitch * y - yaw * x
        flows = (yaw - roll * y - closing * x) * camera.fx, (roll * x - pitch - closing * y) * camera.fy
        return np.column_stack(flows) * delays_s[:, None]
