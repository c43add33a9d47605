"""What a camera measures of a point, and the pose that best explains its measurements."""

from dataclasses import dataclass

import cv2
import numpy as np

from tiepoint.geometry.camera import NOWHERE, Camera
from tiepoint.geometry.poses import from_vector, transform
from tiepoint.mapping.settings import MappingSettings

INLIER_SIGMAS = 4.0
ROBUST_SIGMAS = 2.0
ITERATIONS = 8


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

    def measure(self, xy: np.ndarray, depths_m: np.ndarray, spin: np.ndarray) -> np.ndarray:
        """As of the middle row's instant. `spin` is the camera's rotation vector per second."""
        disparity = self.camera.fx * self.baseline_m / np.where(depths_m > 0, depths_m, np.nan)
        return np.column_stack([self.camera.undistort(xy) + self._skew(xy, spin), disparity])

    def pixels(self, world_from_camera: np.ndarray, points: np.ndarray, spin: np.ndarray) -> np.ndarray:
        """Where points in the world appear in the real image."""
        xy = self.camera.project(transform(np.linalg.inv(world_from_camera), points))
        return np.where(xy == NOWHERE, xy, xy - self._skew(xy, spin))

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
        pose = guess
        for _ in range(ITERATIONS if len(points) >= 3 else 0):
            errors = self.errors(pose, points, measured)
            slopes = self._slopes(transform(np.linalg.inv(pose), points)) * np.isfinite(measured)[..., None]
            weights = (1 + np.square(errors).sum(axis=1, keepdims=True) / ROBUST_SIGMAS**2) ** -0.5
            step = np.linalg.lstsq((slopes * weights[..., None]).reshape(-1, 6), -(errors * weights).ravel())[
                0
            ]
            pose = pose @ np.linalg.inv(from_vector(step))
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

    def _skew(self, xy: np.ndarray, spin: np.ndarray) -> np.ndarray:
        """How far pixels moved between their row's instant and the middle row's.

        Left in, a rolling shutter's skew in a fast turn is mistaken for a translation.
        """
        delays_s = (xy[:, 1:] / self.camera.cy - 1) * self.camera.readout_s / 2
        rays = self.camera.lift(xy, np.ones(len(xy)))
        turned = rays + delays_s * np.cross(spin, rays)
        return (turned[:, :2] / turned[:, 2:] - rays[:, :2]) * [self.camera.fx, self.camera.fy]

    def _slopes(self, local: np.ndarray) -> np.ndarray:
        """(N, 3, 6): how the errors change as the points (N, 3) shift and turn in the camera's frame."""
        x, y, z = local[:, 0], local[:, 1], local[:, 2].clip(1e-3)
        fx, fy, zero = self.camera.fx / z, self.camera.fy / z, np.zeros(len(z))
        by_point = np.array(
            [[fx, zero, -fx * x / z], [zero, fy, -fy * y / z], [zero, zero, -fx * self.baseline_m / z]]
        )
        by_point = by_point.transpose(2, 0, 1) / self.sigmas[:, None]
        return np.concatenate([by_point, np.cross(local[:, None], by_point)], axis=2)
