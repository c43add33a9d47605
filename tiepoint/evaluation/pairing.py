"""Decide which true pose each estimated one stands for, and refuse where that would be a guess."""

import numpy as np

from tiepoint.core.errors import TiepointError
from tiepoint.core.poses import Trajectory, relative, to_vector
from tiepoint.core.times import nearest_in_time

LONGEST_STRIDE = 10
NEAR_TIE = 1.1


def partner_rows(estimate: Trajectory, truth: Trajectory) -> np.ndarray:
    """For each pose, the row of `truth` at the same time or else frame number, or -1 if it has none."""
    count = len(estimate.positions)
    if estimate.times is not None and truth.times is not None:
        rows = nearest_in_time(estimate.times, truth.times)
        _check_units(estimate.times, truth.times, rows)
        return rows
    if estimate.frames is not None and truth.frames is not None:
        is_cut_to_fit = np.array_equal(truth.frames, np.arange(count))
        return np.arange(count) if is_cut_to_fit else nearest_in_time(estimate.frames, truth.frames, 0)
    is_bare = estimate.times is None and estimate.frames is None
    if count == len(truth.positions) or (is_bare and _is_start_of(estimate, truth)):
        return np.arange(count)
    raise TiepointError(
        f"{count} poses cannot be paired with {len(truth.positions)}:"
        " both files need times, or else frame numbers before KITTI's 12 values"
    )


def describe_range(trajectory: Trajectory) -> str:
    if trajectory.times is not None:
        return f"{trajectory.times.min():.3f} to {trajectory.times.max():.3f} s"
    frames = np.arange(len(trajectory.positions)) if trajectory.frames is None else trajectory.frames
    return f"frames {frames.min()} to {frames.max()}"


def _check_units(times: np.ndarray, others: np.ndarray, rows: np.ndarray) -> None:
    """Frame numbers, or milliseconds from 0, meet a clock in seconds here and there by chance."""
    if len(times) < 2 or len(others) < 2 or not (rows >= 0).any():
        return
    for whole, other in ((times, others), (others, times)):
        overshoots = np.ptp(whole) > 2 * np.ptp(other)
        if overshoots and (whole % 1 == 0).all() and (other % 1 != 0).any():
            raise TiepointError(
                f"times {whole.min():.0f} to {whole.max():.0f} look like frame numbers or milliseconds"
                f" beside {other.min():.3f} to {other.max():.3f} s; give both in seconds"
            )


def _is_start_of(estimate: Trajectory, truth: Trajectory) -> bool:
    """Whether rows without numbers are the truth's first ones, as a run that stopped early leaves them.

    A camera's small turns from row to row are a signature that no scale or drift changes. The estimate's
    must explain most of the truth's at its start, and fit no better at a later row or a longer stride.
    """
    count = len(estimate.positions)
    if not 2 < count < len(truth.positions):
        return False
    own = _rotation_steps(estimate.world_from_camera, 1)
    strides = range(1, min(LONGEST_STRIDE, (len(truth.positions) - 1) // (count - 1)) + 1)
    misfits = [
        _sliding_misfit(own, _rotation_steps(truth.world_from_camera, stride)[phase::stride])
        for stride in strides
        for phase in range(stride)
    ]
    at_start = misfits[0][0]
    rounding = 1e-9 * np.square(own).sum()
    is_best = at_start <= NEAR_TIE * np.concatenate(misfits).min() + rounding
    return bool(is_best and at_start < np.square(own).sum() / 2)


def _rotation_steps(poses: np.ndarray, stride: int) -> np.ndarray:
    return to_vector(relative(poses[:-stride], poses[stride:]))[:, 3:]


def _sliding_misfit(short: np.ndarray, long: np.ndarray) -> np.ndarray:
    """The sum of squared differences between `short` (N, 3) and each run of N rows of `long`."""
    if len(long) < len(short):
        return np.empty(0)
    spectra = np.fft.rfft(long, axis=0) * np.fft.rfft(short, len(long), axis=0).conj()
    products = np.fft.irfft(spectra.sum(axis=1), len(long))[: len(long) - len(short) + 1]
    squares = np.append(0, np.square(long).sum(axis=1).cumsum())
    return (squares[len(short) :] - squares[: -len(short)] - 2 * products + np.square(short).sum()).clip(0)
