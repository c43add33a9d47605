"""`tiepoint export`."""

from pathlib import Path
from typing import Annotated, Any

from typer import Argument, Option

from tiepoint.commands.cli.options import (
    Camera,
    Output,
    sum_up,
)
from tiepoint.commands.export import export


def command(
    result: Annotated[Path, Argument(help="The folder that cull, odometry, match or register wrote.")],
    sequence: Annotated[Path, Argument(help="What it was run on.")],
    output: Output,
    right: Annotated[Path | None, Argument(help="The second input of match or register.")] = None,
    camera: Camera = None,
    keyframes: Annotated[bool, Option("--keyframes", help="Only the keyframes, not every frame.")] = False,
    **reading: Any,
) -> None:
    """tiepoint export out/cull office -o out/colmap"""
    sum_up(
        export(result, sequence, output, right=right, camera=camera, keyframes=keyframes, **reading), output
    )
