"""`tiepoint locate`."""

from pathlib import Path
from typing import Annotated

from typer import Argument

from tiepoint.core.errors import TiepointError
from tiepoint.io.rigs import locate, locate_in_inputs


def command(
    rig: Path,
    view: Annotated[str, Argument(help="The input's place, from 1; or panorama, to map the other way.")],
    x: float,
    y: float,
) -> None:
    """tiepoint locate out/rig.json 2 310 120"""
    if view.isdecimal():
        print("{:.2f} {:.2f}".format(*locate(rig, int(view), [x, y])[0]))
    elif view != "panorama":
        raise TiepointError(f"view {view!r}: give an input's place, from 1, or panorama")
    elif found := locate_in_inputs(rig, x, y):
        for number, xy in found.items():
            print("{} {:.2f} {:.2f}".format(number, *xy))
    else:
        raise TiepointError(f"{rig}: no input sees {x:g}, {y:g} of the panorama")
