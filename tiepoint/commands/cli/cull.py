"""`tiepoint cull`."""

from pathlib import Path
from typing import Annotated

from typer import Argument, Option

from tiepoint.commands.cli.options import (
    Camera,
    Detector,
    Device,
    Frames,
    Keypoints,
    Output,
    Video,
    one_of,
    sum_up,
)
from tiepoint.commands.cull import cull
from tiepoint.detectors.base import DEFAULT_MODEL
from tiepoint.masking.methods import METHODS
from tiepoint.masking.settings import CullSettings


def command(
    sequence: Annotated[Path, Argument(help="A folder with rgb and depth.")],
    output: Output,
    method: Annotated[str, one_of(METHODS)] = "default",
    detector: Detector = DEFAULT_MODEL,
    keypoints: Keypoints = None,
    camera: Camera = None,
    depth_scale: Annotated[float | None, Option(help="Depth units per metre: 1000 for millimetres.")] = None,
    seed: Annotated[int, Option(min=0, help="Seeds the default method's RANSAC.")] = 0,
    frames: Frames = None,
    device: Device = "auto",
    video: Video = False,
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
        depth_scale=depth_scale,
        frames=frames,
        device=device,
        video=video,
    )
    sum_up(metrics, output)
