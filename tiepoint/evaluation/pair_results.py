"""Score and picture one registered pair."""

from pathlib import Path

import numpy as np

from tiepoint.core.homography import size_of
from tiepoint.core.scores import Scores
from tiepoint.evaluation.matches import CORRECT_PX, corner_error_px, transfer_errors
from tiepoint.evaluation.oxford import find_homography
from tiepoint.io.images import read_image
from tiepoint.io.tables import read_table, stack
from tiepoint.viz.drawing import SKY, draw_matches

MOST_LINES = 100


def score_pair(run: Path, first: Path, second: Path) -> Scores:
    """`rmse_px` is over the correct inliers: those within 3 px of where the truth puts them."""
    rows = read_table(run / "matches.parquet", "matches")
    scores: Scores = {"inliers": len(rows["x0"])}
    truth = find_homography(first, second)
    if truth is None:
        return scores
    errors = transfer_errors(stack(rows, "x0", "y0"), stack(rows, "x1", "y1"), truth)
    correct = errors[errors <= CORRECT_PX]
    return scores | {
        "correct": len(correct),
        "rmse_px": np.sqrt(np.square(correct).mean()) if len(correct) else None,
        "corner_error_px": corner_error_px(
            np.loadtxt(run / "homography.txt"), truth, size_of(read_image(first))
        ),
    }


def inlier_lines(run: Path, images: list[np.ndarray]) -> np.ndarray:
    ends = stack(read_table(run / "matches.parquet", "matches"), "x0", "y0", "x1", "y1")
    ends = ends[:: len(ends) // MOST_LINES + 1]
    return draw_matches(images, ends[:, :2], ends[:, 2:], SKY)
