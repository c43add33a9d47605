"""`tiepoint calibrate` as a function."""

import re
from pathlib import Path
from typing import Annotated, Any, Unpack

import cv2
import numpy as np

from tiepoint.commands.options import (
    SOURCES,
    Output,
)
from tiepoint.commands.runner import running
from tiepoint.commands.sinks import Sampler
from tiepoint.core.errors import TiepointError
from tiepoint.core.options import Flag
from tiepoint.core.pixels import Size
from tiepoint.geometry.calibrator import Calibrator
from tiepoint.io.calibration import Calibration, write_calibration
from tiepoint.io.images import write_image
from tiepoint.sources.base import SourceOptions
from tiepoint.sources.factory import open_source
from tiepoint.viz.drawing import SKY, draw_points, shrink


def calibrate(
    views: Annotated[str | Path, Flag(f"Of the board: {SOURCES}")],
    output: Output,
    *,
    right: Annotated[str | Path | None, Flag("The right camera's, for a pair.", is_positional=True)] = None,
    board: Annotated[str, Flag("The inner corners, across and down.")] = "9x6",
    square: Annotated[float | None, Flag("A square's side in metres. A pair needs it.")] = None,
    fisheye: Annotated[bool, Flag("For a lens of over about 120°.")] = False,
    **reading: Unpack[SourceOptions],
) -> dict[str, Any]:
    """Write `camera.yaml` from views of a chessboard. Returns the content of `metrics.json`.

    Example: tiepoint calibrate left/ right/ --board 9x6 --square 0.025 -o out
    """
    inner = _parse_board(board)
    source = open_source(views, right, reads_depth=False, reads_imu=False, **reading)
    if (len(source.view_names) > 1 and square is None) or (square is not None and not 0 < square < 1):
        raise TiepointError("`square` must give a square's side in metres, such as 0.025: a pair needs it")
    with running(output, "calibrate", source.paths, ["camera.yaml", "preview.jpg"]) as run:
        first = Sampler[bool](1)
        fit = run.feed(source, Calibrator(inner, square or 1, fisheye), [first])
        write_calibration(run.folder / "camera.yaml", Calibration(fit.camera))
        preview = cv2.convertScaleAbs(first.samples[0][0].image, alpha=0.5)
        draw_points(preview, np.vstack(fit.corners), SKY, 2 + preview.shape[1] // 1000)
        write_image(run.folder / "preview.jpg", shrink(preview, 1600))
        return run.report(fit.scores, {"settings": {"board": inner, "square_m": square, "fisheye": fisheye}})


def _parse_board(text: str) -> Size:
    match = re.fullmatch(r"(\d\d?)\D+(\d\d?)", text.strip())
    if not match or min(map(int, match.groups())) < 3 or int(match[1]) == int(match[2]):
        raise TiepointError(
            f"board {text!r}: expected the inner corners of a board that is not square, as in 9x6"
        )
    return int(match[1]), int(match[2])
