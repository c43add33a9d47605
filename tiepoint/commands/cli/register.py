"""`tiepoint register`."""

from pathlib import Path
from typing import Annotated

from tiepoint.commands.cli.options import (
    Device,
    Keypoints,
    Output,
    Weights,
    one_of,
    sum_up,
)
from tiepoint.commands.register import register
from tiepoint.stitching.registration.register import METHODS
from tiepoint.stitching.settings import RegistrationSettings


def command(
    first: Path,
    second: Path,
    output: Output,
    method: Annotated[str, one_of(METHODS)] = "default",
    weights: Weights = None,
    keypoints: Keypoints = None,
    device: Device = "auto",
) -> None:
    """tiepoint register a.jpg b.jpg -o out"""
    settings = RegistrationSettings().changed(keypoints=keypoints)
    sum_up(
        register(first, second, output, method=method, settings=settings, weights=weights, device=device),
        output,
    )
