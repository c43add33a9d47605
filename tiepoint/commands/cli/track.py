"""`tiepoint track`."""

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
from tiepoint.commands.track import track
from tiepoint.detectors.base import DEFAULT_MODEL
from tiepoint.tracking.methods import METHODS
from tiepoint.tracking.settings import TrackSettings


def command(
    sequence: Annotated[Path, Argument(help="A video or a folder of frames.")],
    output: Output,
    box: Annotated[
        list[str] | None, Option(metavar="X,Y,W,H", help="A target, zero-based. May repeat.")
    ] = None,
    find: Annotated[str | None, Option(metavar="CLASS", help="Start from the detector's boxes.")] = None,
    method: Annotated[str, one_of(METHODS)] = "default",
    detector: Detector = DEFAULT_MODEL,
    keypoints: Keypoints = None,
    frames: Frames = None,
    device: Device = "auto",
    video: Video = False,
) -> None:
    """tiepoint track flight.mp4 --box 310,120,64,48 --video -o out"""
    settings = TrackSettings().changed(detector={"model": detector}, features={"count": keypoints})
    metrics = track(
        sequence,
        output,
        box=box or None,
        find=find,
        method=method,
        settings=settings,
        frames=frames,
        device=device,
        video=video,
    )
    sum_up(metrics, output)
