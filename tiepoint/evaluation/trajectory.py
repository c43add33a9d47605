"""Trajectory error: TUM's absolute error, the error of single steps, and KITTI's drift."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from tiepoint.core.poses import Trajectory, angle_rad, fit_similarity, relative, to_vector
from tiepoint.core.scores import Scores
from tiepoint.evaluation.pairing import partner_rows

ALIGNMENTS = ("none", "rigid", "similarity")
SEGMENT_LENGTHS_M = np.arange(100, 900, 100)
SEGMENT_STRIDE = 10
KITTI_FRAME_S = 0.1
LEAST_TURN_RAD = np.radians(2)
OTHER_AXES_RAD = np.radians([30, 10])  # As the translations show it, and as the rotations do.
SAME_ROTATIONS = 0.4  # The share of the rotations that may stay unexplained.
MOTIONS_COMPARED = 50


@dataclass(frozen=True)
class Drift:
    """One value for each segment of road."""

    length_m: np.ndarray
    speed_m_s: np.ndarray
    translation_pct: np.ndarray
    rotation_deg_per_100m: np.ndarray


@dataclass(frozen=True)
class Comparison:
    """Estimated poses (N, 4, 4) that have a partner, and the partners' rows in `truth`."""

    estimate: np.ndarray
    rows: np.ndarray
    truth: Trajectory

    @cached_property
    def partners(self) -> np.ndarray:
        return self.truth.world_from_camera[self.rows]

    @cached_property
    def rotation_fault(self) -> str | None:
        """Why the two's rotations cannot be compared, if they cannot."""
        if len(self.rows) < 2:
            return None
        turns = sorted(
            angle_rad(np.linalg.inv(poses[0]) @ poses).max() for poses in (self.estimate, self.partners)
        )
        if turns[0] < 1e-6 and turns[1] > LEAST_TURN_RAD:
            return "one trajectory has positions and no rotations"
        if self.truth.is_of_marker or _have_other_axes(self.estimate, self.partners):
            return "the truth's rotations are of another frame than the camera's, such as a marker's"
        return None

    def possible(self, alignment: str) -> str:
        """`none` turns the estimate by its first rotation, so it needs rotations that can be compared."""
        return "rigid" if alignment == "none" and self.rotation_fault else alignment

    def scale(self) -> float:
        """The factor that brings the estimate nearest to the truth."""
        return fit_similarity(self.estimate[:, :3, 3], self.partners[:, :3, 3], True)[1]

    def aligned(self, alignment: str) -> np.ndarray:
        """The estimate in the truth's world. With `none`, only the first poses are made to agree."""
        if self.possible(alignment) == "none":
            return self.partners[0] @ np.linalg.inv(self.estimate[0]) @ self.estimate
        fit, scale = fit_similarity(
            self.estimate[:, :3, 3], self.partners[:, :3, 3], alignment == "similarity"
        )
        scaled = self.estimate.copy()
        scaled[:, :3, 3] *= scale
        return fit @ scaled

    def position_errors_m(self, alignment: str) -> np.ndarray:
        return np.linalg.norm((self.aligned(alignment) - self.partners)[:, :3, 3], axis=1)

    def step_error(self, alignment: str) -> tuple[float, float]:
        """RMS error of the motion between consecutive poses, in metres and degrees."""
        estimate = self.aligned(alignment)
        truth = self.partners
        errors = relative(relative(truth[:-1], truth[1:]), relative(estimate[:-1], estimate[1:]))
        # The sine, from the skew part, stays exact at the tiny angles where the trace is all rounding.
        skew = errors[:, :3, :3] - errors[:, :3, :3].swapaxes(1, 2)
        sines = np.linalg.norm(skew, axis=(1, 2)) / np.sqrt(8)
        angles = np.arctan2(sines, np.cos(angle_rad(errors)))
        return _rms(np.linalg.norm(errors[:, :3, 3], axis=1)), _rms(np.degrees(angles))

    def drift(self, alignment: str) -> Drift:
        """KITTI's measure, over the segments whose two ends were both estimated."""
        truth = self.truth.world_from_camera
        along_m = np.append(0, _step_lengths_m(truth).cumsum())
        first, length_m = (
            grid.ravel() for grid in np.meshgrid(np.arange(0, len(truth), SEGMENT_STRIDE), SEGMENT_LENGTHS_M)
        )
        last = np.searchsorted(along_m, along_m[first] + length_m, side="right")
        own_row = np.full(len(truth) + 1, -1)
        own_row[self.rows] = np.arange(len(self.rows))
        is_whole = (own_row[first] >= 0) & (own_row[last] >= 0) & (not self.rotation_fault)
        first, last, length_m = (values[is_whole] for values in (first, last, length_m))

        estimate = self.aligned(alignment)
        starts, own_start = np.unique(first, return_inverse=True)  # Each is shared by eight segments.
        estimate_from_truth = estimate[own_row[starts]] @ np.linalg.inv(truth[starts])
        errors = relative(estimate[own_row[last]], estimate_from_truth[own_start] @ truth[last])
        times = self.truth.times
        seconds = KITTI_FRAME_S * (last - first + 1) if times is None else times[last] - times[first]
        return Drift(
            length_m=length_m,
            speed_m_s=length_m / seconds,
            translation_pct=100 * np.linalg.norm(errors[:, :3, 3], axis=1) / length_m,
            rotation_deg_per_100m=100 * np.degrees(angle_rad(errors)) / length_m,
        )


def compare(estimate: Trajectory, truth: Trajectory) -> Comparison:
    rows = partner_rows(estimate, truth)
    return Comparison(estimate.world_from_camera[rows >= 0], rows[rows >= 0], truth)


def score_trajectory(estimate: Trajectory, truth: Trajectory, alignment: str) -> Scores:
    """Every measure that the two allow, under one alignment. Under two paired poses allow none."""
    comparison = compare(estimate, truth)
    scores: Scores = {"paired_share": len(comparison.rows) / len(estimate.positions)}
    if len(comparison.rows) < 2:
        return scores
    errors_m = comparison.position_errors_m(alignment)
    scores["ate_m"] = _rms(errors_m)
    scores["median_error_m"] = float(np.median(errors_m))
    scores["max_error_m"] = float(errors_m.max())
    scores["fitted_scale"] = comparison.scale()
    if comparison.rotation_fault:
        return scores
    scores["step_error_m"], scores["step_error_deg"] = comparison.step_error(alignment)
    if alignment == "none":
        scores["end_error_pct"] = 100 * errors_m[-1] / (_step_lengths_m(comparison.partners).sum() or np.nan)
    drift = comparison.drift(alignment)
    if len(drift.length_m):
        scores["drift_pct"] = float(drift.translation_pct.mean())
        scores["drift_deg_per_100m"] = float(drift.rotation_deg_per_100m.mean())
        scores["stretches"] = len(drift.length_m)
    return scores


def _have_other_axes(estimate: np.ndarray, truth: np.ndarray) -> bool:
    """Whether one fixed rotation of the camera's axes explains most of how the two's motions differ.

    Each motion gives a translation and a rotation vector, in the axes of the body that moved. Noise and
    drift differ from motion to motion, and no one rotation takes them out.
    """
    first = np.unique(np.linspace(0, len(truth) - 2, MOTIONS_COMPARED).astype(int))
    last = np.minimum(first + max(1, len(truth) // 10), len(truth) - 1)
    own, true = (to_vector(relative(poses[first], poses[last])) for poses in (estimate, truth))
    parts = [(_unit_sum(own[:, part]), _unit_sum(true[:, part])) for part in (np.s_[:3], np.s_[3:])]
    left, _, right = np.linalg.svd(sum(b.T @ a for a, b in parts))
    true_from_own = left * [1, 1, np.linalg.det(left @ right)] @ right
    before = np.array([np.linalg.norm(a - b) for a, b in parts])
    after = np.array([np.linalg.norm(a @ true_from_own.T - b) for a, b in parts])
    is_explained = (before > OTHER_AXES_RAD) & (after < before / 2)
    # Other axes leave the angles as they are, which a poor estimate does not.
    unexplained = np.linalg.norm(own[:, 3:] @ true_from_own.T - true[:, 3:], axis=1)
    bound = SAME_ROTATIONS * _rms(np.linalg.norm(true[:, 3:], axis=1)) + LEAST_TURN_RAD / 4
    return len(first) > 3 and bool(is_explained.any() and _rms(unexplained) < bound)


def _unit_sum(vectors: np.ndarray) -> np.ndarray:
    """Scaled so that their squares sum to 1. Those that are only rounding stay near 0."""
    return vectors / (np.linalg.norm(vectors) + 1e-5)


def _step_lengths_m(poses: np.ndarray) -> np.ndarray:
    return np.linalg.norm(np.diff(poses[:, :3, 3], axis=0), axis=1)


def _rms(values: np.ndarray) -> float:
    return float(np.sqrt(np.square(values).mean()))
