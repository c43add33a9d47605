"""`tiepoint calibrate` as a function."""

import re
from pathlib import Path
from typing import Any

import cv2
import numpy as np

from tiepoint.core.errors import TiepointError
from tiepoint.core.homography import Size, size_of
from tiepoint.core.scores import Scores
from tiepoint.features.boards import board_points, find_corners, fit_camera, fit_pair, in_same_order
from tiepoint.io.calibration import Calibration, write_calibration
from tiepoint.io.images import write_image
from tiepoint.io.outputs import atomic_directory, write_metrics
from tiepoint.sources.footage import Footage, one_size
from tiepoint.sources.layouts import open_footage
from tiepoint.viz.drawing import SKY, draw_points, shrink

LEAST_VIEWS, MOST_VIEWS = 5, 60
VIDEO_STEP_S = 0.5
MOST_ERROR_SHARE = 0.0015  # Of the image's diagonal.


def calibrate(
    views: str | Path,
    output: str | Path,
    *,
    right: str | Path | None = None,
    board: str = "9x6",
    square: float | None = None,
    fisheye: bool = False,
    frames: str | None = None,
) -> dict[str, Any]:
    """Write `camera.yaml` from a folder or video of a chessboard, or with `right` from a pair of them.

    `board` counts inner corners, and `square` is a square's side in metres.
    Returns the content of `metrics.json`.
    """
    footage, inner = open_footage(views, frames, right=right), _parse_board(board)
    if (footage.is_stereo and square is None) or (square is not None and not 0 < square < 1):
        raise TiepointError("--square must give a square's side in metres, such as 0.025: a pair needs it")
    image, found = _find_boards(footage, inner)
    points, size = board_points(inner, square or 1), size_of(image)
    try:
        fits = [fit_camera(points, own, size, fisheye) for own in found]
        pair = fit_pair(points, [camera for camera, _ in fits], found) if footage.is_stereo else None
    except TiepointError as error:
        raise TiepointError(f"{views}: {error}") from None
    scores: Scores = {"views": len(found[0]), "error_px": fits[0][1]}
    if pair:
        baseline_m = float(np.linalg.norm(pair[0].translation_m))
        scores |= {"right_error_px": fits[1][1], "pair_error_px": pair[1], "baseline_m": baseline_m}
    worst_px = max(error_px for _, error_px in [*fits, pair or fits[0]])
    if worst_px > MOST_ERROR_SHARE * np.hypot(*size):
        raise TiepointError(
            f"{views}: the fit is {worst_px:.1f} px off; is the board flat, does the lens need --fisheye,"
            " and were a pair's views taken together?"
        )
    with atomic_directory(output) as run:
        write_calibration(run / "camera.yaml", Calibration(fits[0][0], pair[0] if pair else None))
        preview = cv2.convertScaleAbs(image, alpha=0.5)
        draw_points(preview, np.vstack(found[0]), SKY, 2 + size[0] // 1000)
        write_image(run / "preview.jpg", shrink(preview, 1600))
        return write_metrics(
            run, scores, {"settings": {"board": inner, "square_m": square, "fisheye": fisheye}}
        )


def _parse_board(text: str) -> Size:
    match = re.fullmatch(r"(\d\d?)\D+(\d\d?)", text.strip())
    if not match or min(map(int, match.groups())) < 3 or int(match[1]) == int(match[2]):
        raise TiepointError(
            f"board {text!r}: expected the inner corners of a board that is not square, as in 9x6"
        )
    return int(match[1]), int(match[2])


def _find_boards(footage: Footage, inner: Size) -> tuple[np.ndarray, list[list[np.ndarray]]]:
    """An image of the first camera, and each camera's corners in the views where all saw the board."""
    found, tried, tried_at = [], 0, -np.inf
    for frame in one_size(footage):
        if footage.shots or frame.time - tried_at >= VIDEO_STEP_S:
            corners = [own for view in frame.views if (own := find_corners(view, inner)) is not None]
            tried, tried_at = tried + 1, frame.time
            if len(corners) == len(frame.views):
                found.append([in_same_order(corners[0], own) for own in corners])
    if len(found) < LEAST_VIEWS:
        raise TiepointError(
            f"{footage.path}: a board of {inner[0]}x{inner[1]} inner corners is whole in {len(found)} of"
            f" {tried} views, and {LEAST_VIEWS} are needed; is --board right?"
        )
    return frame.image, [list(own) for own in zip(*found[:: (len(found) - 1) // MOST_VIEWS + 1], strict=True)]
