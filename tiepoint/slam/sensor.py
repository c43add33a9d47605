"""What a camera measures of a point, and the pose that best explains its measurements."""

from collections import deque

import cv2
import numpy as np

from tiepoint.core.camera import Camera
from tiepoint.core.poses import from_vector, transform
from tiepoint.slam.backend.reprojection import ROBUST_SIGMAS, pose_equations, small_motion
from tiepoint.slam.settings import MappingSettings

INLIER_SIGMAS = 4.0
TYPICAL_SIGMAS = 1.2  # The median error, if the noise is as the settings say.
MOST_NOISE_GAIN = 3.0
LEAST_NOISE_GAIN = 0.25
CORRELATION = 3.0  # Landmarks have errors of their own, and share them. A pose's error is so much larger.
WIDEST_PNP = 0.2  # The cosine of the angle from the axis.
ITERATIONS = 10
SETTLED_ZOOM = 5e-4
# A depth camera measures disparity. This baseline turns its depth errors into comparable pixels.
DEPTH_BASELINE_M = 0.075
DEPTH_KEYFRAMES = 9
AT_REST = np.zeros(6)


def depth_tolerance_m(depth_m: np.ndarray) -> np.ndarray:
    """A depth camera's error grows with the square of the distance."""
    return 0.05 + 0.015 * depth_m**2


class Sensor:
    """A measurement is an undistorted pixel and a disparity, which is NaN where there is no depth.

    The pixel is that of the same lens without its distortion, so a fisheye keeps its whole view.

    A pose is that of the instant at which the middle row is read. With a rolling shutter, the other rows
    follow from the camera's `twist`: its linear and angular velocity per second, in its own frame.
    """

    def __init__(self, camera: Camera, settings: MappingSettings, baseline_m: float | None = None) -> None:
        self.camera = camera
        self._ideal = camera.model_copy(update={"distortion": ()})
        self.settings = settings
        self.readout_s = camera.readout_s or 0.0
        """Negative if the bottom row is read first, as in footage that was turned upright."""
        self.has_range = False
        """Whether depth or a second camera has given the map metres."""
        self.disparity_at_1m = camera.fx * (baseline_m or DEPTH_BASELINE_M)
        self.is_pair = baseline_m is not None
        self.disparity_offset_px = 0.0
        """What a pair's disparities lack, because one camera has turned a little since its calibration."""
        self.sigmas = np.array([settings.pixel_noise, settings.pixel_noise, settings.disparity_noise])
        self._depth_misses: deque[float] = deque(maxlen=DEPTH_KEYFRAMES)
        if settings.depth_noise_m and not self.is_pair:
            self.sigmas[2] = settings.depth_noise_m * self.disparity_at_1m

    @property
    def lens(self) -> np.ndarray:
        """As `reprojection` takes it, for pixels that are undistorted already."""
        camera = self.camera
        pinhole = camera.fx, camera.fy, camera.cx, camera.cy, 0, 0
        return np.array([*pinhole, self.disparity_at_1m, self.readout_s, 0, self.is_pair, camera.fisheye])

    def measure(self, xy: np.ndarray, disparities: np.ndarray | float = np.nan) -> np.ndarray:
        measured = np.empty((len(xy), 3), np.float32)
        measured[:, :2] = (
            self.ideal_pixels(self.camera.bearings(xy)) if self.camera.fisheye else self.camera.undistort(xy)
        )
        measured[:, 2] = disparities
        return measured

    def ideal_pixels(self, rays: np.ndarray) -> np.ndarray:
        return self._ideal.project(rays)

    def pixels(self, world_from_camera: np.ndarray, twist: np.ndarray, points: np.ndarray) -> np.ndarray:
        """Where points in the world appear in the real image."""
        local = transform(np.linalg.inv(world_from_camera), points)
        xy = self.camera.project(local)
        return self.camera.project(local - self._slide(local, xy, twist)) if self.readout_s else xy

    def lift(self, measured: np.ndarray, twist: np.ndarray) -> np.ndarray:
        """Measurements with a disparity as points in the camera's frame."""
        rays = self._directions(measured)
        local = rays * (self.disparity_at_1m / measured[:, 2:] / rays[:, 2:])
        return local + self._slide(local, measured, twist)

    def rays(self, measured: np.ndarray, twist: np.ndarray) -> np.ndarray:
        """Unit vectors in the camera's frame."""
        rays = self._directions(measured)
        rays += self._slide(rays, measured, twist * [0, 0, 0, 1, 1, 1])
        return rays / np.linalg.norm(rays, axis=1, keepdims=True)

    def agree(
        self,
        world_from_camera: np.ndarray,
        twist: np.ndarray,
        points: np.ndarray,
        measured: np.ndarray,
        trusted: np.ndarray | None = None,
    ) -> np.ndarray:
        """Which measurements fit their points. Blur, or a lens not yet known, widens the tolerance.

        That is judged by the errors of the `trusted` ones, which by default are all.
        """
        pose = np.linalg.inv(world_from_camera)
        errors = pose_equations(pose[None], twist[None], points, measured, self.lens, self.sigmas)[2]
        typical = np.sort(errors if trusted is None else errors[trusted])
        gain = typical[len(typical) // 2] / TYPICAL_SIGMAS if len(typical) else 1
        return errors <= INLIER_SIGMAS * min(max(gain, 1), MOST_NOISE_GAIN)

    def misfit(
        self, world_from_camera: np.ndarray, twist: np.ndarray, points: np.ndarray, measured: np.ndarray
    ) -> float:
        """The median error, in standard deviations."""
        pose = np.linalg.inv(world_from_camera)
        return float(
            np.median(pose_equations(pose[None], twist[None], points, measured, self.lens, self.sigmas)[2])
        )

    def learn_depth_noise(
        self, world_from_camera: np.ndarray, points: np.ndarray, measured: np.ndarray
    ) -> None:
        """From how far a keyframe's depths miss its landmarks. It never falls below `disparity_noise`."""
        depths = transform(np.linalg.inv(world_from_camera), points)[:, 2]
        misses = np.abs(self.disparity_at_1m / depths - measured[:, 2])[np.isfinite(measured[:, 2])]
        if (
            not self.is_pair
            and not self.settings.depth_noise_m
            and len(misses) >= self.settings.least_inliers
        ):
            self._depth_misses.append(float(np.median(misses)))
            self.sigmas[2] = max(self.settings.disparity_noise, float(np.median(self._depth_misses)))

    def refine(
        self, guess: np.ndarray, twist: np.ndarray, points: np.ndarray, measured: np.ndarray
    ) -> tuple[np.ndarray, np.ndarray]:
        """`world_from_camera` by Gauss-Newton under a Cauchy loss, and which measurements agree with it."""
        pose = np.linalg.inv(guess)
        lens = self.lens
        for _ in range(ITERATIONS if len(points) >= 6 else 0):
            normal, gradient, _ = pose_equations(pose[None], twist[None], points, measured, lens, self.sigmas)
            step = np.linalg.solve(normal[:6, :6] + 1e-6 * np.eye(6), -gradient[:6])
            pose = small_motion(step) @ pose
            if -step @ gradient[:6] < 0.05:  # Squared standard deviations.
                break
        pose = np.linalg.inv(pose)
        return pose, self.agree(pose, twist, points, measured)

    def covariance(
        self, world_from_camera: np.ndarray, twist: np.ndarray, points: np.ndarray, measured: np.ndarray
    ) -> np.ndarray:
        """(6, 6): of a small translation and rotation of the camera in its own frame, given the points."""
        pose = np.linalg.inv(world_from_camera)
        normal, _, errors = pose_equations(pose[None], twist[None], points, measured, self.lens, self.sigmas)
        noise = max(np.sort(errors)[len(errors) // 2] / TYPICAL_SIGMAS, LEAST_NOISE_GAIN)
        return (CORRELATION * noise) ** 2 * np.linalg.inv(normal[:6, :6] + 1e-6 * np.eye(6))

    def zoom(
        self, world_from_camera: np.ndarray, twist: np.ndarray, points: np.ndarray, measured: np.ndarray
    ) -> tuple[float, float, float]:
        """The best zoom's logarithm, and the shares of the cost that it explains and of points it fits."""
        pose = np.linalg.inv(world_from_camera)
        lens = self.lens
        costs = []
        for _ in range(2 * ITERATIONS):
            normal, gradient, errors = pose_equations(
                pose[None], twist[None], points, measured, lens, self.sigmas
            )
            costs.append(np.log1p(np.square(errors / ROBUST_SIGMAS)).sum())
            step = np.linalg.solve(normal + 1e-6 * np.eye(7), -gradient)
            if abs(step[6]) < SETTLED_ZOOM or abs(step[6]) > 1:
                break
            pose = small_motion(step[:6]) @ pose
            lens[:2] *= np.exp(step[6])
        return (
            float(np.log(lens[0] / self.camera.fx)),
            1 - costs[-1] / (costs[0] + 1e-9),
            float(np.mean(errors < INLIER_SIGMAS)),
        )

    def search(
        self, twist: np.ndarray, points: np.ndarray, measured: np.ndarray, random: np.random.Generator
    ) -> tuple[np.ndarray, np.ndarray] | None:
        """The same with no guess, by RANSAC; None if too few agree."""
        least = self.settings.least_inliers * 3 // 4
        rays = self._directions(measured)
        order = random.permutation(len(points))  # OpenCV's own draws cannot be seeded.
        order = order[rays[order, 2] > WIDEST_PNP]
        if len(order) < least:
            return None
        found, rotation, translation, inliers = cv2.solvePnPRansac(
            points[order],
            (rays[order] / rays[order, 2:]) @ self.camera.matrix[:2].T,
            self.camera.matrix,
            None,
            iterationsCount=300,
            reprojectionError=4.0,
            flags=cv2.SOLVEPNP_AP3P,
        )
        if not found or len(inliers) < least or not np.isfinite([rotation, translation]).all():
            return None
        rows = order[inliers.ravel()]
        guess = np.linalg.inv(from_vector(np.append(translation, rotation)))
        pose, _ = self.refine(guess, twist, points[rows], measured[rows])
        return pose, self.agree(pose, twist, points, measured)

    def _directions(self, measured: np.ndarray) -> np.ndarray:
        if self.camera.fisheye:
            return self._ideal.bearings(measured[:, :2])
        return self.camera.lift(measured[:, :2], np.ones(len(measured)))

    def _slide(self, local: np.ndarray, xy: np.ndarray, twist: np.ndarray) -> np.ndarray:
        """How far the camera moved against points, between the middle row's instant and their own rows'."""
        delays_s = ((xy[:, 1:2] - self.camera.cy) / (2 * self.camera.cy)).clip(-0.5, 0.5) * self.readout_s
        pitch, yaw, roll = twist[3:]
        return delays_s * (
            twist[:3] + local @ np.array([[0, roll, -yaw], [-roll, 0, pitch], [yaw, -pitch, 0]])
        )
