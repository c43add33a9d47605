"""Matches and homographies against true disparity or a true homography."""

import cv2
import numpy as np

from tiepoint.core.pixels import Size, sample
from tiepoint.geometry.homography import corners, project

CORRECT_PX = 3.0


def judge_stereo(left: np.ndarray, right: np.ndarray, disparity: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Disparity errors, and correctness, of the matches with a true disparity in their 3x3 pixels.

    True disparity is sparse, so a match is held to the nearest of the true values around it.
    """
    padded = cv2.copyMakeBorder(disparity, 1, 1, 1, 1, cv2.BORDER_CONSTANT)
    centres = np.rint(left)
    around = np.column_stack([sample(padded, centres + step) for step in np.indices((3, 3)).reshape(2, -1).T])
    offsets = left - right
    errors = np.where(around > 0, np.abs(around - offsets[:, :1]), np.inf).min(axis=1)
    judged = np.isfinite(errors)
    return errors[judged], ((errors <= CORRECT_PX) & (np.abs(offsets[:, 1]) <= CORRECT_PX))[judged]


def transfer_errors(first: np.ndarray, second: np.ndarray, second_from_first: np.ndarray) -> np.ndarray:
    return np.linalg.norm(project(second_from_first, first) - second, axis=1)


def corner_error_px(estimate: np.ndarray, truth: np.ndarray, size: Size) -> float:
    """The mean distance between where two homographies put an image's corners."""
    return float(transfer_errors(corners(size), project(truth, corners(size)), estimate).mean())


def false_positives_at_95(distances: np.ndarray, matching: np.ndarray) -> float:
    """The share of non-matching pairs let through by the threshold that keeps 95% of matching ones."""
    return float((distances[~matching] <= np.quantile(distances[matching], 0.95)).mean())
