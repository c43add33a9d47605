"""Calibrate a camera or a pair from frames of a chessboard."""

from dataclasses import dataclass

import numpy as np

from tiepoint.core.camera import Camera
from tiepoint.core.errors import TiepointError
from tiepoint.core.frame import Frame
from tiepoint.core.perception import Perception
from tiepoint.core.pixels import Size
from tiepoint.core.scores import Scores
from tiepoint.geometry.boards import Views, board_points, find_corners, fit_camera, fit_pair, in_same_order

LEAST_VIEWS = 5
MOST_VIEWS = 60
VIDEO_STEP_S = 0.5
MOST_ERROR_SHARE = 0.0015  # Of the image's diagonal.


@dataclass(frozen=True)
class CalibrationFit:
    """`corners` are the first camera's, in the views that were used."""

    camera: Camera
    corners: Views
    scores: Scores


class Calibrator:
    """`inner` counts the board's inner corners. Every image file is tried, and two frames a second."""

    def __init__(self, inner: Size, square_m: float, fisheye: bool) -> None:
        self.perception = Perception()
        self._inner = inner
        self._board = board_points(inner, square_m)
        self._fisheye = fisheye
        self._size: Size | None = None
        self._tried_at: list[float] = []
        self._found: list[list[np.ndarray]] = []

    def step(self, frame: Frame) -> bool:
        """Whether every camera saw the whole board."""
        self._size = self._size or frame.size
        frame.require_size(self._size)
        if not frame.name and self._tried_at and frame.time_s - self._tried_at[-1] < VIDEO_STEP_S:
            return False
        self._tried_at.append(frame.time_s)
        corners = [own for view in frame.views if (own := find_corners(view, self._inner)) is not None]
        if is_whole := len(corners) == len(frame.images):
            self._found.append([in_same_order(corners[0], own) for own in corners])
        return is_whole

    def finish(self) -> CalibrationFit:
        if len(self._found) < LEAST_VIEWS or not self._size:
            raise TiepointError(
                f"a board of {self._inner[0]}x{self._inner[1]} inner corners is whole in {len(self._found)}"
                f" of {len(self._tried_at)} views, and {LEAST_VIEWS} are needed; is `board` right?"
            )
        views = list(zip(*self._found[:: (len(self._found) - 1) // MOST_VIEWS + 1], strict=True))
        fits = [fit_camera(self._board, own, self._size, self._fisheye) for own in views]
        errors_px = {name: fit[1] for name, fit in zip(("error_px", "right_error_px"), fits, strict=False)}
        camera = fits[0][0]
        if len(fits) == 2:
            camera, errors_px["pair_error_px"] = fit_pair(self._board, [fit[0] for fit in fits], views)
        if (worst_px := max(errors_px.values())) > MOST_ERROR_SHARE * np.hypot(*self._size):
            raise TiepointError(
                f"the fit is {worst_px:.1f} px off; is the board flat, does the lens need `fisheye`,"
                " and were a pair's views taken together?"
            )
        scores: Scores = {"views": len(views[0]), **errors_px}
        if camera.right and camera.right.translation_m:
            scores["baseline_m"] = float(np.linalg.norm(camera.right.translation_m))
        return CalibrationFit(camera, views[0], scores)
