"""Score a culling run, against whatever truth its sequence has."""

from pathlib import Path

import numpy as np

from tiepoint.core.pixels import sample
from tiepoint.core.scores import Scores
from tiepoint.core.times import nearest_in_time
from tiepoint.evaluation.trajectory import score_trajectory
from tiepoint.evaluation.truth import find_true_poses
from tiepoint.io.tables import FrameReader, read_parts, read_table, stack
from tiepoint.io.trajectories import read_poses
from tiepoint.sources.tum import read_motion_masks

MOVING, STATIC = 255, 0


def score_run(run: Path, sequence: Path) -> Scores:
    """Topped-up keypoints are left out, so that every method is scored on the same ones."""
    poses = read_table(run / "poses.parquet", "poses")
    counts = np.zeros(2, int)
    for rows in read_parts(run / "keypoints.parquet", "keypoints", ["dynamic", "topped_up"]):
        counts += np.bincount(rows["dynamic"][~rows["topped_up"]], minlength=2)
    scores: Scores = {
        "frames": len(poses["frame"]),
        "tracked_share": poses["tracked"].mean(),
        "culled_share": counts[1] / counts.sum() if counts.any() else None,
    }
    scores |= _culling_rates(run, sequence, poses["frame"], poses["time"])
    if truth := find_true_poses(sequence):
        errors = score_trajectory(read_poses(run / "poses.parquet"), truth, "rigid")
        scores |= {name: errors.get(name) for name in ("ate_m", "step_error_deg")}
    return scores


def _culling_rates(run: Path, sequence: Path, frames: np.ndarray, times: np.ndarray) -> Scores:
    keypoints = FrameReader(run / "keypoints.parquet", "keypoints")
    labels, dynamic = np.empty(0), np.empty(0, bool)
    for time, mask in read_motion_masks(sequence):
        [row] = nearest_in_time(np.array([time]), times, 1e-3)
        if row >= 0:
            rows = keypoints.take(frames[row])
            labels = np.append(labels, sample(mask, stack(rows, "x", "y")[~rows["topped_up"]]))
            dynamic = np.append(dynamic, rows["dynamic"][~rows["topped_up"]])
    verdicts = {"moving_culled": dynamic[labels == MOVING], "static_kept": ~dynamic[labels == STATIC]}
    return {name: right.mean() for name, right in verdicts.items() if len(right)}
