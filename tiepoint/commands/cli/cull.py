"""`tiepoint cull`."""

from typing import Annotated, Any

from typer import Argument, Option

from tiepoint.commands.cli.odometry import CameraHeight, DepthScale, Map, Right
from tiepoint.commands.cli.options import (
    SOURCES,
    Camera,
    Detector,
    Device,
    Keypoints,
    Output,
    Video,
    one_of,
    sum_up,
)
from tiepoint.commands.cull import cull
from tiepoint.detectors.base import DEFAULT_MODEL
from tiepoint.slam.masking.methods import METHODS
from tiepoint.slam.masking.settings import CullSettings


def command(
    sequence: Annotated[str, Argument(help=f"One camera, two, or depth: {SOURCES}")],
    output: Output,
    method: Annotated[str, one_of(METHODS)] = "default",
    detector: Detector = DEFAULT_MODEL,
    keypoints: Keypoints = None,
    camera: Camera = None,
    camera_height: CameraHeight = None,
    right: Right = None,
    depth_scale: DepthScale = None,
    seed: Annotated[int, Option(min=0, help="Seeds the tracker's RANSAC.")] = 0,
    map: Map = None,
    device: Device = "auto",
    video: Video = False,
    **reading: Any,
) -> None:
    """tiepoint cull office --camera 525,525,320,240 --depth-scale 1000 -o out"""
    settings = CullSettings().changed(
        detector={"model": detector}, features={"count": keypoints}, mapping={"seed": seed}
    )
    metrics = cull(
        sequence,
        output,
        method=method,
        settings=settings,
        camera=camera,
        camera_height=camera_height,
        right=right,
        depth_scale=depth_scale,
        map=map,
        device=device,
        video=video,
        **reading,
    )
    sum_up(metrics, output)
