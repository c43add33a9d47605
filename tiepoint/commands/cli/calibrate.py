"""`tiepoint calibrate`."""

from typing import Annotated, Any

from typer import Argument, Option

from tiepoint.commands.calibrate import calibrate
from tiepoint.commands.cli.options import (
    SOURCES,
    Output,
    sum_up,
)


def command(
    views: Annotated[str, Argument(help=f"Of the board: {SOURCES}")],
    output: Output,
    right: Annotated[str | None, Argument(help="The right camera's, for a pair.")] = None,
    board: Annotated[str, Option(help="The inner corners, across and down.")] = "9x6",
    square: Annotated[float | None, Option(help="A square's side in metres. A pair needs it.")] = None,
    fisheye: Annotated[bool, Option("--fisheye", help="For a lens of over about 120°.")] = False,
    **reading: Any,
) -> None:
    """tiepoint calibrate left/ right/ --board 9x6 --square 0.025 -o out"""
    sum_up(
        calibrate(views, output, right=right, board=board, square=square, fisheye=fisheye, **reading),
        output,
    )
