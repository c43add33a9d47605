"""One figure of merit for a contender's output, by tiepoint's own measures."""

from pathlib import Path

import numpy as np

from benchmarks.sources import CROWD, DRIVE, PAIRS, birds
from tiepoint.core.poses import Trajectory
from tiepoint.evaluation.matches import judge_stereo
from tiepoint.evaluation.stereo import find_disparity
from tiepoint.evaluation.tracking import success_curve
from tiepoint.evaluation.trajectory import score_trajectory
from tiepoint.evaluation.true_boxes import find_true_boxes
from tiepoint.evaluation.truth import find_true_poses
from tiepoint.io.boxes import read_boxes
from tiepoint.io.tables import FrameReader, stack
from tiepoint.io.trajectories import read_trajectory
from tiepoint.sources.factory import open_source


def accuracy(source: str, samples: Path, output: Path) -> str:
    if source == "cull":
        return f"ATE {_trajectory(samples / CROWD, output, 'rigid')['ate_m']:.3f} m"
    if source == "odometry":
        return f"drift {_trajectory(samples / DRIVE, output, 'similarity')['drift_pct']:.2f}%"
    if source == "match":
        return f"{_correct_share(samples / PAIRS, output):.1%} correct"
    if source == "track":
        pairs = (
            (read_boxes(output / b.name / "boxes.txt"), np.asarray(find_true_boxes(b)))
            for b in birds(samples)
        )
        return f"AUC {np.mean([success_curve(*pair).mean() for pair in pairs]):.3f}"
    return f"{np.loadtxt(output / 'counts.txt').mean():,.0f} keypoints" if source == "surf" else ""


def _trajectory(sequence: Path, output: Path, alignment: str) -> dict[str, float | None]:
    estimate = read_trajectory(output / "poses.txt")
    truth = find_true_poses(sequence)
    assert truth is not None
    times = np.array([frame.time_s for frame in open_source(sequence, reads_depth=False)])
    return score_trajectory(
        Trajectory(estimate.world_from_camera, np.arange(len(times)), times), truth, alignment
    )


def _correct_share(pairs: Path, output: Path) -> float:
    table = output / "matches.parquet"
    reader = FrameReader(table, "matches") if table.exists() else None
    verdicts = []
    source = open_source(pairs)
    for number, frame in enumerate(source):
        ends = (
            stack(reader.take(number), "x0", "y0", "x1", "y1")
            if reader
            else np.load(output / f"{number:06}.npy")
        )
        verdicts.append(judge_stereo(ends[:, :2], ends[:, 2:], np.asarray(find_disparity(source, frame)))[1])
    return float(np.concatenate(verdicts).mean())
