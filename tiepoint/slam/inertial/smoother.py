"""Fit the IMU to frames that the camera has located: the scale, gravity, biases, velocities and smooth poses.

The frames' poses are unknowns too, each tied to what the camera measured, so that their noise does not shrink
the scale. The residuals are linear in positions, velocities and the scale, which therefore need no guess.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import pairwise

import numpy as np

from tiepoint.core.poses import from_vector, relative, to_vector
from tiepoint.slam.backend.factors import block_jacobian
from tiepoint.slam.backend.linear import solve_sparse
from tiepoint.slam.inertial.factor import GRAVITY_M_S2, InertialFactor
from tiepoint.slam.inertial.samples import ImuSamples
from tiepoint.slam.trajectory import FramePose

ITERATIONS = 10
SETTLED = 1.0  # The gain of a step, in squared standard deviations.
LOST_WEIGHT = 1e-3  # Of a guessed pose.
LEAST_SCALE = 1e-6


@dataclass(frozen=True)
class InertialFit:
    """`world_from_camera` (N, 4, 4) and `motions` (N, 9) are in metres, of which the map's unit has `scale`.

    The sigmas are relative. `misfit` is the residuals' root mean square, in standard deviations.
    """

    world_from_camera: np.ndarray
    motions: np.ndarray
    gravity: np.ndarray
    scale: float
    scale_sigma: float
    gravity_sigma: float
    misfit: float


def smooth(
    samples: ImuSamples, frames: Sequence[FramePose], bias: np.ndarray, fits_scale: bool
) -> InertialFit | None:
    """None if the IMU links none of the frames, or the fit fails."""
    from scipy import sparse

    links = [None, *(samples.link(old.time_s, new.time_s, bias) for old, new in pairwise(frames))]
    if all(link is None for link in links):
        return None
    seen = np.array([frame.world_from_camera for frame in frames])
    count = len(frames)
    factor = InertialFactor(
        samples,
        range(count),
        links,
        np.tile(np.append(np.zeros(3), bias), (count, 1)),
        _gravity_guess(samples, frames, seen)[None],
        [0] * count,
    )
    whitening = np.linalg.inv(np.linalg.cholesky([frame.covariance + 1e-14 * np.eye(6) for frame in frames]))
    whitening[[not frame.inliers for frame in frames]] *= LOST_WEIGHT
    poses = np.linalg.inv(seen)
    scale = 1.0
    for iteration in range(ITERATIONS):
        factor.is_robust = iteration > 1
        inertial, by_state = factor.linearise(poses, factor.values)
        visual, by_pose, by_scale = _against_camera(poses, seen, whitening, scale)
        by_pose = block_jacobian(by_pose, np.arange(6 * count).reshape(-1, 6), by_state.shape[1])
        slopes = sparse.block_array(
            [[by_state, None], [by_pose, by_scale.reshape(-1, 1) * fits_scale]], format="csc"
        )
        residuals = np.append(inertial, visual)
        # The inverse's last four columns hold the covariance of gravity and the scale.
        size = slopes.shape[1]
        sides = np.column_stack([-slopes.T @ residuals, np.eye(size, 4, 4 - size)])
        solved = solve_sparse(slopes.T @ slopes + 1e-9 * sparse.eye_array(size), sides)
        if solved is None or scale + solved[-1, 0] < LEAST_SCALE:
            return None
        poses = from_vector(solved[: 6 * count, 0].reshape(-1, 6)) @ poses
        factor.values = factor.values + solved[6 * count : -1, 0]
        scale += solved[-1, 0]
        variances = np.diag(solved[-4:, 1:])
        if iteration and sides[:, 0] @ solved[:, 0] < SETTLED:
            break
    misfit = float(np.sqrt(np.square(residuals).sum() / (6 * count)))
    sigmas = np.sqrt(np.abs(variances)) * max(misfit, 1)
    return InertialFit(
        np.linalg.inv(poses),
        factor.motions,
        factor.gravities[0],
        scale,
        sigmas[3] / scale * fits_scale,
        float(np.linalg.norm(sigmas[:3])) / GRAVITY_M_S2,
        misfit,
    )


def _gravity_guess(samples: ImuSamples, frames: Sequence[FramePose], seen: np.ndarray) -> np.ndarray:
    """Over time, accelerations cancel, and an accelerometer feels only what holds it up."""
    times_s, *readings = samples.between(frames[0].time_s, frames[-1].time_s)
    nearest = np.searchsorted([frame.time_s for frame in frames[:-1]], times_s)
    turns = (seen @ samples.camera_from_imu)[nearest, :3, :3]
    up = np.einsum("nij,jn->i", turns, readings[3:])
    return -GRAVITY_M_S2 * up / (np.linalg.norm(up) or np.nan)


def _against_camera(
    poses: np.ndarray, seen: np.ndarray, whitening: np.ndarray, scale: float
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Residuals (N, 6) against `seen`, scaled about its first pose, and their slopes by pose and scale."""
    offsets = seen[:, :3, 3] - seen[0, :3, 3]
    scaled = seen.copy()
    scaled[:, :3, 3] = seen[0, :3, 3] + scale * offsets
    whitening = whitening / np.repeat([scale, 1], 3)
    errors = to_vector(relative(scaled, np.linalg.inv(poses)))
    by_scale = -whitening[:, :, :3] @ (offsets[:, None] @ seen[:, :3, :3]).swapaxes(1, 2)
    return (whitening @ errors[..., None])[..., 0], -whitening, by_scale[..., 0]
