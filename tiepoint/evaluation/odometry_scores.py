"""Score a camera's path."""

import numpy as np

from tiepoint.core.poses import Trajectory
from tiepoint.core.scores import Scores
from tiepoint.evaluation.trajectory import score_trajectory
from tiepoint.slam.results import ARBITRARY


def alignment_for(scale: str, metric: str = "none") -> str:
    """A trajectory of arbitrary scale has to be fitted first."""
    return "similarity" if scale == ARBITRARY else metric


def score_path(estimate: Trajectory, tracked: np.ndarray, truth: Trajectory | None, alignment: str) -> Scores:
    scores: Scores = {"frames": len(tracked), "tracked_share": tracked.mean()}
    if truth:
        scores |= score_trajectory(estimate, truth, alignment)
        if alignment == "none" and "drift_pct" in scores:
            scores["scaled_drift_pct"] = score_trajectory(estimate, truth, "similarity")["drift_pct"]
    return scores
