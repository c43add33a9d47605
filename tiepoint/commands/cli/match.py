"""`tiepoint match`."""

from typing import Annotated, Any

from typer import Argument, Option

from tiepoint.commands.cli.options import (
    SOURCES,
    Detector,
    Device,
    Keypoints,
    Output,
    Video,
    one_of,
    sum_up,
)
from tiepoint.commands.match import match
from tiepoint.detectors.base import DEFAULT_MODEL
from tiepoint.stereo.matcher import METHODS
from tiepoint.stereo.settings import StereoSettings


def command(
    left: Annotated[str, Argument(help=f"An image, or {SOURCES}")],
    output: Output,
    right: Annotated[str | None, Argument(help="The right view, unless LEFT holds both.")] = None,
    method: Annotated[str, one_of(METHODS)] = "default",
    detector: Detector = DEFAULT_MODEL,
    keypoints: Keypoints = None,
    camera: Annotated[str | None, Option(help="The pair's calibration file.")] = None,
    device: Device = "auto",
    video: Video = False,
    **reading: Any,
) -> None:
    """tiepoint match left.png right.png --camera camera.yaml -o out"""
    settings = StereoSettings().changed(detector={"model": detector}, features={"count": keypoints})
    metrics = match(
        left,
        right,
        output,
        method=method,
        settings=settings,
        camera=camera,
        device=device,
        video=video,
        **reading,
    )
    sum_up(metrics, output)
