"""`tiepoint match`."""

from pathlib import Path
from typing import Annotated

from typer import Argument, Option

from tiepoint.commands.cli.options import (
    Detector,
    Device,
    Frames,
    Keypoints,
    Output,
    Video,
    one_of,
    sum_up,
)
from tiepoint.commands.match import match
from tiepoint.detectors.base import DEFAULT_MODEL
from tiepoint.stereo.methods import METHODS
from tiepoint.stereo.settings import StereoSettings


def command(
    left: Annotated[Path, Argument(help="An image, a folder of images or a video.")],
    right: Path,
    output: Output,
    method: Annotated[str, one_of(METHODS)] = "default",
    detector: Detector = DEFAULT_MODEL,
    keypoints: Keypoints = None,
    camera: Annotated[str | None, Option(help="The pair's calibration file.")] = None,
    frames: Frames = None,
    device: Device = "auto",
    video: Video = False,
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
        frames=frames,
        device=device,
        video=video,
    )
    sum_up(metrics, output)
