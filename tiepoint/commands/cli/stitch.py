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
from tiepoint.core.errors import TiepointError
from tiepoint.stitching.settings import StitchSettings
from tiepoint.stitching.stitcher import METHODS


def command(
    inputs: Annotated[
        list[str],
        Argument(help="Photos or a folder of them; videos and frame folders; or cameras' addresses."),
    ],
    output: Output,
    method: Annotated[str, one_of(METHODS)] = "default",
    rig: Annotated[Path | None, Option(help="An earlier run's rig.json, in place of calibrating.")] = None,
    camera: Annotated[list[str] | None, Option(help="Intrinsics: once for all inputs, or for each.")] = None,
    projection: Annotated[str | None, Option(help="One of: plane, cylinder, sphere.")] = None,
    scale: Annotated[float | None, Option(help="The panorama's size, as a share of the full one.")] = None,
    leave_out: Annotated[bool, Option("--leave-out", help="Go on without inputs that do not fit.")] = False,
    crop: Annotated[bool, Option("--crop", help="Keep the largest rectangle that is all picture.")] = False,
    mask: Annotated[
        list[str] | None,
        Option(help="An image whose black hides: once for all inputs, or for each (or none)."),
    ] = None,
    offset: Annotated[
        str | None,
        Option(metavar="A,B", help="How many seconds later each input started. Measured otherwise."),
    ] = None,
    file_format: Annotated[
        str | None, Option("--format", help="Of a photo panorama: png, jpg or tif.")
    ] = None,
    transparent: Annotated[bool, Option("--transparent", help="Outside a photo panorama's picture.")] = False,
    serve: Annotated[
        str | None, Option(metavar="[HOST:]PORT", help="Show the panorama in a browser.")
    ] = None,
    publish: Annotated[
        str | None, Option(metavar="ADDRESS", help="Send it to an RTSP, RTMP or SRT server.")
    ] = None,
    segment: Annotated[str | None, Option(metavar="TIME", help="Of a live recording's files: 10min.")] = None,
    keep: Annotated[
        str | None, Option(metavar="LIMIT", help="Of a live recording, such as 7d or 500GB.")
    ] = None,
    weights: Weights = None,
    keypoints: Keypoints = None,
    device: Device = "auto",
    video: Video = False,
    **reading: Any,
) -> None:
    """tiepoint stitch left.mp4 right.mp4 -o out"""
    settings = StitchSettings().changed(
        registration={"keypoints": keypoints},
        projection=projection,
        scale=scale,
        leave_out=leave_out,
        crop=crop,
    )
    metrics = stitch(
        inputs,
        output,
        method=method,
        settings=settings,
        rig=rig,
        camera=camera or (),
        mask=mask or (),
        offset=None if offset is None else _seconds(offset),
        file_format=file_format,
        transparent=transparent,
        serve=serve,
        publish=publish,
        segment=segment,
        keep=keep,
        weights=weights,
        device=device,
        video=video,
        **reading,
    )
    sum_up(metrics, output)


def _seconds(text: str) -> list[float]:
    try:
        return [float(number) for number in text.split(",")]
    except ValueError:
        raise TiepointError(f"--offset {text}: give seconds for each input, as in 0,1.5") from None
