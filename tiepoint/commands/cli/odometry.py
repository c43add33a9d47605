"""`tiepoint odometry`."""

from pathlib import Path
from typing import Annotated, Any

from typer import Argument, Option

from tiepoint.commands.cli.options import (
    SOURCES,
    Camera,
    Device,
    Keypoints,
    Output,
    Video,
    Weights,
    one_of,
    sum_up,
)
from tiepoint.commands.odometry import odometry
from tiepoint.slam.odometry_settings import OdometrySettings
from tiepoint.slam.slam import METHODS

CameraHeight = Annotated[float | None, Option(help="Over the road, in metres: gives one camera its scale.")]
Right = Annotated[str | None, Option(help="The right camera's video or frame folder.")]
Map = Annotated[Path | None, Option(help="An earlier run: find the camera in its map.")]
DepthScale = Annotated[float | None, Option(help="Depth units per metre: 1000 for millimetres.")]


def command(
    sequence: Annotated[str, Argument(help=f"One camera, two, or depth: {SOURCES}")],
    output: Output,
    method: Annotated[str, one_of(METHODS)] = "default",
    camera: Camera = None,
    camera_height: CameraHeight = None,
    right: Right = None,
    depth_scale: DepthScale = None,
    keypoints: Keypoints = None,
    weights: Weights = None,
    map: Map = None,
    device: Device = "auto",
    video: Video = False,
    **reading: Any,
) -> None:
    """tiepoint odometry drive.mp4 --camera camera.yaml --camera-height 1.3 -o out"""
    settings = OdometrySettings().changed(keypoints=keypoints)
    metrics = odometry(
        sequence,
        output,
        method=method,
        settings=settings,
        camera=camera,
        camera_height=camera_height,
        right=right,
        depth_scale=depth_scale,
        weights=weights,
        map=map,
        device=device,
        video=video,
        **reading,
    )
    sum_up(metrics, output)
