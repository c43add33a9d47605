"""Set the gyroscope against the turns that the camera saw: for its bias, its clock, and signs of a fault."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from tiepoint.core.poses import relative, to_vector
from tiepoint.slam.inertial.factor import GRAVITY_M_S2
from tiepoint.slam.inertial.samples import ImuSamples
from tiepoint.slam.trajectory import FramePose

LAGS_S = np.linspace(-0.1, 0.1, 201)
LEAST_STEPS = 3
SIGNIFICANT = 25.0  # How much of the squared error a new time offset must explain, in variances.
MOST_MISFIT_RAD_S = 0.05
MOST_MISFIT_SHARE = 0.4  # Of the turning itself.
MOST_BIAS_RAD_S = 0.3
MOST_FORCE_RATIO = 2.0


@dataclass(frozen=True)
class GyroFit:
    """`lag_s` is to be added to the time offset. `fault` says why the IMU cannot be this camera's."""

    bias: np.ndarray
    lag_s: float
    fault: str | None


def compare_turns(samples: ImuSamples, frames: Sequence[FramePose]) -> GyroFit | None:
    """None if the samples cover too few steps between measured frames."""
    frames = [frame for frame in frames if frame.inliers]
    if len(frames) <= LEAST_STEPS:
        return None
    times_s = np.array([frame.time_s for frame in frames])
    sample_times_s, *readings = samples.between(times_s[0] + LAGS_S[0], times_s[-1] + LAGS_S[-1])
    spans_s = np.diff(times_s)
    counts = np.diff(np.searchsorted(sample_times_s, times_s))
    is_used = (counts > 0) & (spans_s < 2 * np.median(spans_s))
    if is_used.sum() < LEAST_STEPS:
        return None
    poses = np.array([frame.world_from_camera for frame in frames]) @ samples.camera_from_imu
    seen = to_vector(relative(poses[:-1], poses[1:]))[is_used, 3:] / spans_s[is_used, None]

    # Angles add up like vectors over a short step. Beyond the samples, the nearest one's rate goes on.
    knots_s = np.concatenate([[times_s[0] - 1], sample_times_s, [times_s[-1] + 1]])
    rates = np.pad(readings[:3], ((0, 0), (1, 1)), "edge")
    angles = np.pad(((rates[:, 1:] + rates[:, :-1]) / 2 * np.diff(knots_s)).cumsum(axis=1), ((0, 0), (1, 0)))
    at_frames = np.stack([np.interp(times_s + LAGS_S[:, None], knots_s, each) for each in angles], axis=-1)
    felt = np.diff(at_frames, axis=1)[:, is_used] / spans_s[is_used, None]
    variances = (felt - seen).var(axis=1).sum(axis=1)
    best, present = variances.argmin(), len(LAGS_S) // 2
    is_significant = (variances[present] - variances[best]) * len(seen) > SIGNIFICANT * variances[best]
    best = best if is_significant and 0 < best < len(LAGS_S) - 1 else present
    bias = (felt[best] - seen).mean(axis=0)

    fault = None
    turning = np.sqrt(max(seen.var(axis=0).sum(), felt[best].var(axis=0).sum()))
    force = np.median(np.linalg.norm(readings[3:], axis=0))
    if not 1 / MOST_FORCE_RATIO < force / GRAVITY_M_S2 < MOST_FORCE_RATIO:
        fault = f"its accelerometer feels {force:.2g} where gravity is 9.8; give it in m/s², with gravity"
    elif (
        np.sqrt(variances[best]) > max(MOST_MISFIT_RAD_S, MOST_MISFIT_SHARE * turning)
        or np.linalg.norm(bias) > MOST_BIAS_RAD_S
    ):
        fault = (
            "its gyroscope does not turn as the camera does; check `camera_from_imu`, the clocks, and rad/s"
        )
    return GyroFit(bias, float(LAGS_S[best]), fault)
