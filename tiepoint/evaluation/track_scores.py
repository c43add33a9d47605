"""Score a tracking run's first target."""

from pathlib import Path

import numpy as np

from tiepoint.commands.track_run import BOX, read_target
from tiepoint.core.scores import Scores
from tiepoint.evaluation.tracking import score_boxes
from tiepoint.io.tables import stack


def score_run(run: Path, truth: np.ndarray | None) -> Scores:
    rows = read_target(run)
    scores: Scores = {"frames": len(rows["frame"]), "lost_frames": rows["lost"].sum()}
    if np.isfinite(rows["iterations"]).any():
        scores |= {
            "iterations": int(np.nansum(rows["iterations"])),
            "predicted_frames": (rows["matches"] > 0).sum(),
        }
    compared = beside_truth(run, truth)
    return scores | score_boxes(*compared) if compared else scores


def beside_truth(run: Path, truth: np.ndarray | None) -> tuple[np.ndarray, np.ndarray] | None:
    """The run's boxes and the true ones. `truth` starts at frame 0, and its empty boxes are left out."""
    if truth is None:
        return None
    rows = read_target(run)
    covered = rows["frame"] < len(truth)
    boxes, partners = (
        np.nan_to_num(stack(rows, *BOX)[covered].astype(np.float64)),
        truth[rows["frame"][covered]],
    )
    visible = (partners[:, 2:] > 0).all(axis=1) & np.isfinite(partners).all(axis=1)
    return (boxes[visible], partners[visible]) if visible.any() else None
