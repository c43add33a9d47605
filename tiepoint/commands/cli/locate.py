"""`tiepoint locate`."""

from pathlib import Path
from typing import Annotated

from typer import Argument

from tiepoint.io.rigs import locate


def command(
    rig: Path,
    view: Annotated[int, Argument(help="The input's place, from 1.")],
    x: float,
    y: float,
) -> None:
    """tiepoint locate out/rig.json 2 310 120"""
    print("{:.2f} {:.2f}".format(*locate(rig, view, [x, y])[0]))
