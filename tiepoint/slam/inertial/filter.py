"""An error-state Kalman filter that carries the pose, velocity and biases from frame to frame.

It keeps its state relative to its last frame, so that corrections of the map reach it.
"""

from dataclasses import dataclass

import numpy as np

from tiepoint.core.poses import from_vector, relative, rigid, to_vector
from tiepoint.slam.inertial.preintegration import GRAVITY, SECOND, SPAN, corrected, link_equations
from tiepoint.slam.inertial.samples import ImuSamples
from tiepoint.slam.trajectory import FramePose

START_SIGMAS = np.repeat([0.01, 0.005, 0.1, 0.002, 0.03], 3)  # Position, rotation, velocity and the biases.
MAP_RAD = 5e-4  # Bundle adjustment moves the map under the camera by about this much in a second.
GRAVITY_SIGMA_M_S2 = 0.03


@dataclass(frozen=True)
class InertialState:
    """`motion` has the velocity in the world. `covariance` (15, 15) is of the pose's step and `motion`."""

    world_from_camera: np.ndarray
    motion: np.ndarray
    covariance: np.ndarray

    def updated(self, seen: np.ndarray, covariance: np.ndarray) -> tuple["InertialState", float]:
        """With a pose that the camera measured, and by how many standard deviations that surprised it."""
        innovation = to_vector(relative(seen, self.world_from_camera))
        information = np.linalg.inv(self.covariance[:6, :6] + covariance)
        gain = self.covariance[:, :6] @ information
        step = gain @ innovation
        after = self.covariance - gain @ self.covariance[:6]
        pose = self.world_from_camera @ np.linalg.inv(from_vector(step[:6]))
        surprise = np.sqrt(innovation @ information @ innovation)
        return InertialState(pose, self.motion + step[6:], (after + after.T) / 2), float(surprise)


class InertialFilter:
    """`motion` is as a keyframe's, at `frame`. `located_s` is when landmarks last fixed the position."""

    def __init__(self, samples: ImuSamples, frame: FramePose, motion: np.ndarray) -> None:
        self.frame = frame
        self.motion = motion
        self.located_s = frame.time_s
        self._samples = samples
        self._covariance = np.diag(START_SIGMAS**2)

    def predict(self, time_s: float, gravity: np.ndarray) -> InertialState | None:
        """None if the samples do not reach that far."""
        samples = self._samples
        pose = self.frame.world_from_camera
        motion = in_world(pose, self.motion)
        if time_s <= self.frame.time_s:
            return InertialState(pose, motion, self._covariance)
        link = samples.link(self.frame.time_s, time_s, motion[3:])
        if link is None:
            return None
        span_s = link[SPAN]
        old = pose @ samples.camera_from_imu
        turn, speedup, shift = corrected(link, motion[3:])
        position = old[:3, 3] + (motion[:3] + gravity * span_s / 2) * span_s + old[:3, :3] @ shift
        new = from_vector(to_vector(rigid(old[:3, :3] @ turn, position)))
        motions = np.array(
            [motion, np.append(motion[:3] + gravity * span_s + old[:3, :3] @ speedup, motion[3:])]
        )

        # The link's residual is white noise, so its Jacobians carry the covariance forward.
        [slopes] = link_equations(
            link[None],
            np.array([1]),
            np.array([old, new]),
            motions,
            gravity[None],
            samples.by_step,
            samples.noises,
        )[1]
        by_old, by_new, by_gravity = np.split(slopes, [SECOND, GRAVITY], axis=1)
        noise = (
            np.eye(15)
            + by_old @ self._covariance @ by_old.T
            + GRAVITY_SIGMA_M_S2**2 * by_gravity @ by_gravity.T
        )
        forward = np.linalg.inv(by_new)
        covariance = forward @ noise @ forward.T
        covariance[:6, :6] += np.diag(np.repeat([self.frame.keyframe.depth, 1], 3) ** 2) * MAP_RAD**2 * span_s
        return InertialState(new @ np.linalg.inv(samples.camera_from_imu), motions[1], covariance)

    def advance(self, frame: FramePose, state: InertialState) -> None:
        self.frame = frame
        self.motion = in_camera(state.world_from_camera, state.motion)
        self.located_s = frame.time_s if frame.is_located else self.located_s
        self._covariance = state.covariance


def in_world(world_from_camera: np.ndarray, motion: np.ndarray) -> np.ndarray:
    return np.append(world_from_camera[:3, :3] @ motion[:3], motion[3:])


def in_camera(world_from_camera: np.ndarray, motion: np.ndarray) -> np.ndarray:
    return np.append(motion[:3] @ world_from_camera[:3, :3], motion[3:])
