"""`tiepoint locate`, which answers in text. `tiepoint.api` has its two directions as functions."""

from pathlib import Path
from typing import Annotated

from tiepoint.core.errors import TiepointError
from tiepoint.core.options import Flag
from tiepoint.io.rigs import locate, locate_in_inputs


def locate_as_text(
    rig: Annotated[str, Flag("A stitching run's rig.json.")],
    view: Annotated[str, Flag("The input's place, from 1; or panorama, to map the other way.")],
    x: Annotated[float, Flag("The point's column.")],
    y: Annotated[float, Flag("Its row.")],
) -> str:
    """Example: tiepoint locate out/rig.json 2 310 120"""
    if view.isdecimal():
        return "{:.2f} {:.2f}".format(*locate(Path(rig), int(view), [x, y])[0])
    if view != "panorama":
        raise TiepointError(f"view {view!r}: give an input's place, from 1, or panorama")
    if found := locate_in_inputs(Path(rig), x, y):
        return "\n".join("{} {:.2f} {:.2f}".format(number, *xy) for number, xy in found.items())
    raise TiepointError(f"{rig}: no input sees {x:g}, {y:g} of the panorama")
