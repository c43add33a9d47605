"""OTB's measures, on boxes (N, 4) of x, y, w, h."""

import numpy as np

from tiepoint.core.scores import Scores
from tiepoint.tracking.boxes import overlaps

OVERLAP_THRESHOLDS = np.linspace(0, 1, 21)
CENTRE_THRESHOLDS_PX = np.arange(51)
PRECISION_PX = 20


def success_curve(boxes: np.ndarray, truth: np.ndarray) -> np.ndarray:
    """The share of frames whose overlap strictly exceeds each of `OVERLAP_THRESHOLDS`."""
    return (overlaps(boxes, truth)[:, None] > OVERLAP_THRESHOLDS).mean(axis=0)


def precision_curve(boxes: np.ndarray, truth: np.ndarray) -> np.ndarray:
    """The share of frames whose centre lies within each of `CENTRE_THRESHOLDS_PX`."""
    offsets = boxes[:, :2] + boxes[:, 2:] / 2 - truth[:, :2] - truth[:, 2:] / 2
    return (np.linalg.norm(offsets, axis=1)[:, None] <= CENTRE_THRESHOLDS_PX).mean(axis=0)


def score_boxes(boxes: np.ndarray, truth: np.ndarray) -> Scores:
    return {
        "success_auc": float(success_curve(boxes, truth).mean()),
        "mean_overlap": float(overlaps(boxes, truth).mean()),
        "precision_20px": float(precision_curve(boxes, truth)[PRECISION_PX]),
    }
