"""Score an odometry run."""

from pathlib import Path

from tiepoint.core.poses import Trajectory
from tiepoint.core.scores import Scores
from tiepoint.evaluation.trajectory import score_trajectory
from tiepoint.io.tables import read_about, read_table
from tiepoint.io.trajectories import read_poses


def alignment_of(run: Path) -> str:
    """A metric trajectory is scored as it is. One of arbitrary scale has to be fitted first."""
    return "similarity" if read_about(run / "poses.parquet", "poses")["scale"] == "arbitrary" else "none"


def score_run(run: Path, truth: Trajectory | None, alignment: str) -> Scores:
    estimate, tracked = (
        read_poses(run / "poses.parquet"),
        read_table(run / "poses.parquet", "poses")["tracked"],
    )
    scores: Scores = {"frames": len(tracked), "tracked_share": tracked.mean()}
    if truth:
        scores |= score_trajectory(estimate, truth, alignment)
        if alignment == "none" and "drift_pct" in scores:
            scores["scaled_drift_pct"] = score_trajectory(estimate, truth, "similarity")["drift_pct"]
    return scores
