"""`tiepoint calibrate`."""

from pathlib import Path
from typing import Annotated

from typer import Argument, Option

from tiepoint.commands.calibrate import calibrate
from tiepoint.commands.cli.options import (
    Frames,
    Output,
    sum_up,
)


def command(
    views: Annotated[Path, Argument(help="A folder of images or a video.")],
    output: Output,
    right: Annotated[Path | None, Argument(help="The right camera's, for a pair.")] = None,
    board: Annotated[str, Option(help="The inner corners, across and down.")] = "9x6",
    square: Annotated[float | None, Option(help="A square's side in metres. A pair needs it.")] = None,
    fisheye: Annotated[bool, Option("--fisheye", help="For a lens of over about 120°.")] = False,
    frames: Frames = None,
) -> None:
    """tiepoint calibrate left/ right/ --board 9x6 --square 0.025 -o out"""
    sum_up(
        calibrate(views, output, right=right, board=board, square=square, fisheye=fisheye, frames=frames),
        output,
    )
