"""Score a tracking run."""

from pathlib import Path

import numpy as np

from tiepoint.metrics.tracking import score_boxes
from tiepoint.outputs import Scores
from tiepoint.tables import read_table, stack


def score_run(run: Path, truth: np.ndarray | None) -> Scores:
    """`truth` has a box for each frame from frame 0. Frames where it is empty are not scored."""
    rows = read_table(run / "boxes.parquet", "boxes")
    scores: Scores = {
        "frames": len(rows["frame"]),
        "iterations": rows["iterations"].sum(),
        "predicted_frames": (rows["matches"] > 0).sum(),
    }
    if truth is None:
        return scores
    covered = rows["frame"] < len(truth)
    boxes, partners = (
        stack(rows, "x", "y", "w", "h")[covered].astype(np.float64),
        truth[rows["frame"][covered]],
    )
    visible = (partners[:, 2:] > 0).all(axis=1) & np.isfinite(partners).all(axis=1)
    return scores | score_boxes(boxes[visible], partners[visible]) if visible.any() else scores
