"""Score a registered pair against its true homography."""

import numpy as np

from tiepoint.core.pixels import Size
from tiepoint.core.scores import Scores
from tiepoint.evaluation.matches import CORRECT_PX, corner_error_px, transfer_errors
from tiepoint.stitching.registration.pairs import Registration


def score_pair(found: Registration, truth: np.ndarray | None, first_size: Size) -> Scores:
    """`rmse_px` is over the correct inliers: those within 3 px of where the truth puts them."""
    scores: Scores = {"inliers": len(found.first_xy)}
    if truth is None:
        return scores
    errors = transfer_errors(found.first_xy, found.second_xy, truth)
    correct = errors[errors <= CORRECT_PX]
    return scores | {
        "correct": len(correct),
        "rmse_px": np.sqrt(np.square(correct).mean()) if len(correct) else None,
        "corner_error_px": corner_error_px(found.second_from_first, truth, first_size),
    }
