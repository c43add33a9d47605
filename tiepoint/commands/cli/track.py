"""`tiepoint track`."""

from pathlib import Path
from typing import Annotated, Any

from typer import Argument, Option

from tiepoint.commands.cli.options import SOURCES, Detector, Device, Keypoints, Output, Video, one_of, sum_up
from tiepoint.commands.track import track
from tiepoint.detectors.base import DEFAULT_MODEL
from tiepoint.tracking.methods import METHODS
from tiepoint.tracking.settings import TrackSettings

BOX_HELP = "A target, zero-based. May repeat. X,Y,W,H@F starts at frame F; N=X,Y,W,H@F corrects target N."


def command(
    sequence: Annotated[str, Argument(help=f"One of: {SOURCES}")],
    output: Output,
    box: Annotated[list[str] | None, Option(metavar="X,Y,W,H", help=BOX_HELP)] = None,
    point: Annotated[list[str] | None, Option(metavar="X,Y", help="Like --box, by a point on it.")] = None,
    find: Annotated[str | None, Option(metavar="CLASS", help="Follow every object of these classes.")] = None,
    method: Annotated[str, one_of(METHODS)] = "default",
    detector: Detector = DEFAULT_MODEL,
    keypoints: Keypoints = None,
    device: Device = "auto",
    video: Video = False,
    masks: Annotated[bool, Option("--masks", help="Also write the given targets' masks.")] = False,
    metres_per_px: Annotated[float | None, Option(help="A pixel's size at the targets.")] = None,
    distance_m: Annotated[float | None, Option(help="The targets' distance, for metres.")] = None,
    focal_px: Annotated[float | None, Option(help="The focal length, with --distance-m.")] = None,
    truth: Annotated[Path | None, Option(help="True boxes, if they are not beside the frames.")] = None,
    **reading: Any,
) -> None:
    """tiepoint track flight.mp4 --box 310,120,64,48 --video -o out"""
    settings = TrackSettings().changed(detector={"model": detector}, features={"count": keypoints})
    metrics = track(
        sequence,
        output,
        box=box or None,
        point=point or None,
        find=find,
        method=method,
        settings=settings,
        device=device,
        video=video,
        masks=masks,
        metres_per_px=metres_per_px,
        distance_m=distance_m,
        focal_px=focal_px,
        truth=truth,
        **reading,
    )
    sum_up(metrics, output)
