"""`tiepoint stitch`."""

from pathlib import Path
from typing import Annotated, Any

from typer import Argument, Option

from tiepoint.commands.cli.options import (
    Device,
    Keypoints,
    Output,
    Video,
    Weights,
    one_of,
    sum_up,
)
from tiepoint.commands.stitch import stitch
from tiepoint.stitching.settings import StitchSettings
from tiepoint.stitching.stitcher import METHODS


def command(
    inputs: Annotated[
        list[str], Argument(help="Photos, videos and frame folders, or RTSP and HTTP cameras.")
    ],
    output: Output,
    method: Annotated[str, one_of(METHODS)] = "default",
    rig: Annotated[Path | None, Option(help="An earlier run's rig.json, in place of calibrating.")] = None,
    camera: Annotated[list[str] | None, Option(help="Intrinsics: once for all inputs, or for each.")] = None,
    projection: Annotated[str | None, Option(help="One of: plane, cylinder, sphere.")] = None,
    scale: Annotated[float | None, Option(help="The panorama's size, as a share of the full one.")] = None,
    leave_out: Annotated[bool, Option("--leave-out", help="Go on without inputs that do not fit.")] = False,
    weights: Weights = None,
    keypoints: Keypoints = None,
    device: Device = "auto",
    video: Video = False,
    **reading: Any,
) -> None:
    """tiepoint stitch left.mp4 right.mp4 -o out"""
    settings = StitchSettings().changed(
        registration={"keypoints": keypoints}, projection=projection, scale=scale, leave_out=leave_out
    )
    metrics = stitch(
        inputs,
        output,
        method=method,
        settings=settings,
        rig=rig,
        camera=camera or (),
        weights=weights,
        device=device,
        video=video,
        **reading,
    )
    sum_up(metrics, output)
