"""`tiepoint odometry`."""

from pathlib import Path
from typing import Annotated

from typer import Argument, Option

from tiepoint.commands.cli.options import (
    Camera,
    Device,
    Frames,
    Keypoints,
    Output,
    Video,
    Weights,
    one_of,
    sum_up,
)
from tiepoint.commands.odometry import odometry
from tiepoint.slam.odometry_settings import METHODS, OdometrySettings


def command(
    sequence: Annotated[Path, Argument(help="A KITTI, 7-Scenes or TUM sequence, a video or a frame folder.")],
    output: Output,
    method: Annotated[str, one_of(METHODS)] = "default",
    camera: Camera = None,
    camera_height: Annotated[float | None, Option(help="Over the road, in metres: gives the scale.")] = None,
    right: Annotated[Path | None, Option(help="The right camera's video or frame folder.")] = None,
    keypoints: Keypoints = None,
    weights: Weights = None,
    frames: Frames = None,
    device: Device = "auto",
    video: Video = False,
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
        weights=weights,
        frames=frames,
        device=device,
        video=video,
    )
    sum_up(metrics, output)
