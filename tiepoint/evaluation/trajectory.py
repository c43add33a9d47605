"""Trajectory error: TUM's absolute error, the error of single steps, and KITTI's drift."""

from dataclasses import dataclass

import numpy as np

from tiepoint.core.poses import Trajectory, angle_rad, fit_similarity, partner_rows, relative
from tiepoint.core.scores import Scores

ALIGNMENTS = ("none", "rigid", "similarity")
SEGMENT_LENGTHS_M = range(100, 900, 100)
SEGMENT_STRIDE = 10
KITTI_FRAME_S = 0.1


@dataclass(frozen=True)
class Drift:
    """One value for each stretch of road."""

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

    @property
    def partners(self) -> np.ndarray:
        return self.truth.world_from_camera[self.rows]

    def aligned(self, alignment: str) -> np.ndarray:
        """The estimate in the truth's world. With `none`, only the first poses are made to agree."""
        if alignment == "none":
            return self.partners[0] @ relative(self.estimate[0], self.estimate)
        fit, scale = fit_similarity(
            self.estimate[:, :3, 3], self.partners[:, :3, 3], alignment == "similarity"
        )
        scaled = self.estimate.copy()
        scaled[:, :3, 3] *= scale
        return fit @ scaled

    def ate_m(self, alignment: str) -> float:
        return _rms(np.linalg.norm((self.aligned(alignment) - self.partners)[:, :3, 3], axis=1))

    def end_error_pct(self, alignment: str) -> float:
        """The last position's error over the true path's length."""
        truth = self.partners[:, :3, 3]
        length_m = np.linalg.norm(np.diff(truth, axis=0), axis=1).sum()
        return float(
            100 * np.linalg.norm(self.aligned(alignment)[-1, :3, 3] - truth[-1]) / (length_m or np.nan)
        )

    def step_error(self, alignment: str) -> tuple[float, float]:
        """RMS error of the motion between consecutive poses, in metres and degrees."""
        estimate, truth = self.aligned(alignment), self.partners
        errors = relative(relative(truth[:-1], truth[1:]), relative(estimate[:-1], estimate[1:]))
        # The sine, from the skew part, stays exact at the tiny angles where the trace is all rounding.
        skew = errors[:, :3, :3] - errors[:, :3, :3].swapaxes(1, 2)
        sines = np.linalg.norm(skew, axis=(1, 2)) / np.sqrt(8)
        angles = np.arctan2(sines, np.cos(angle_rad(errors)))
        return _rms(np.linalg.norm(errors[:, :3, 3], axis=1)), _rms(np.degrees(angles))

    def drift(self, alignment: str) -> Drift:
        """KITTI's measure, over the stretches whose two ends were both estimated."""
        estimate = dict(zip(self.rows.tolist(), self.aligned(alignment), strict=True))
        truth, times = self.truth.world_from_camera, self.truth.times
        along = np.append(0, np.linalg.norm(np.diff(self.truth.positions, axis=0), axis=1).cumsum())
        stretches = []
        for first in range(0, len(truth), SEGMENT_STRIDE):
            for length in SEGMENT_LENGTHS_M:
                last = int(np.searchsorted(along, along[first] + length, side="right"))
                if first in estimate and last in estimate:
                    error = relative(
                        relative(estimate[first], estimate[last]), relative(truth[first], truth[last])
                    )
                    seconds = (
                        KITTI_FRAME_S * (last - first + 1) if times is None else times[last] - times[first]
                    )
                    moved, turned = np.linalg.norm(error[:3, 3]), np.degrees(angle_rad(error))
                    stretches.append([length, length / seconds, 100 * moved / length, 100 * turned / length])
        return Drift(*np.reshape(stretches, (-1, 4)).T)


def compare(estimate: Trajectory, truth: Trajectory) -> Comparison:
    rows = partner_rows(estimate, truth)
    return Comparison(estimate.world_from_camera[rows >= 0], rows[rows >= 0], truth)


def score_trajectory(estimate: Trajectory, truth: Trajectory, alignment: str) -> Scores:
    """Every measure under one alignment. With under two paired poses there is nothing to measure."""
    comparison = compare(estimate, truth)
    scores: Scores = {"paired_share": len(comparison.rows) / len(estimate.positions)}
    if len(comparison.rows) < 2:
        return scores
    scores["ate_m"] = comparison.ate_m(alignment)
    scores["step_error_m"], scores["step_error_deg"] = comparison.step_error(alignment)
    if alignment == "none":
        scores["end_error_pct"] = comparison.end_error_pct(alignment)
    drift = comparison.drift(alignment)
    if len(drift.length_m):
        scores["drift_pct"] = float(drift.translation_pct.mean())
        scores["drift_deg_per_100m"] = float(drift.rotation_deg_per_100m.mean())
        scores["stretches"] = len(drift.length_m)
    return scores


def _rms(values: np.ndarray) -> float:
    return float(np.sqrt(np.square(values).mean()))
