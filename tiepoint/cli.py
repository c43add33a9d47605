"""The command line. Each command imports its job only when it runs, so that --help is quick."""

import sys
from collections.abc import Iterable
from pathlib import Path
from typing import Annotated, Any

import cv2
import typer
from typer import Argument, Option

from tiepoint.cull.methods import METHODS as CULL_METHODS
from tiepoint.detectors.base import DEFAULT_MODEL
from tiepoint.detectors.registry import describe_detectors
from tiepoint.errors import TiepointError
from tiepoint.odometry.settings import METHODS as ODOMETRY_METHODS
from tiepoint.stereo.matcher import METHODS as STEREO_METHODS
from tiepoint.stitch.settings import METHODS as STITCH_METHODS
from tiepoint.track.tracker import METHODS as TRACK_METHODS

app = typer.Typer(
    help="Keypoint vision for scenes that move.",
    add_completion=False,
    no_args_is_help=True,
    pretty_exceptions_enable=False,
    rich_markup_mode=None,
)

Output = Annotated[Path, Option("-o", "--output", help="The folder to write into.")]
Detector = Annotated[str, Option(metavar="NAME_OR_FILE", help=f"One of: {describe_detectors()}.")]
Keypoints = Annotated[int | None, Option(metavar="N", help="The most keypoints to keep in an image.")]
Frames = Annotated[str | None, Option(metavar="A:B", help="Frames from A up to but not including B.")]
Device = Annotated[str, Option(help="Where networks run: auto, cpu, cuda or cuda:N.")]
Video = Annotated[bool, Option("--video", help="Also write annotated.mp4.")]
Weights = Annotated[Path | None, Option(help="Trained weights, as a safetensors file.")]


def _method(table: Iterable[str]) -> Any:
    return Option(help=f"One of: {', '.join(table)}.")


@app.command()
def cull(
    sequence: Annotated[Path, Argument(help="A folder with rgb and depth.")],
    output: Output,
    method: Annotated[str, _method(CULL_METHODS)] = "default",
    detector: Detector = DEFAULT_MODEL,
    keypoints: Keypoints = None,
    camera: Annotated[str | None, Option(help="Intrinsics: a YAML file, or FX,FY,CX,CY.")] = None,
    depth_scale: Annotated[float | None, Option(help="Depth units per metre: 1000 for millimetres.")] = None,
    seed: Annotated[int, Option(min=0, help="Seeds the default method's RANSAC.")] = 0,
    frames: Frames = None,
    device: Device = "auto",
    video: Video = False,
) -> None:
    """Cull keypoints on moving objects, and track the camera."""
    from tiepoint.cull import command
    from tiepoint.cull.settings import CullSettings

    settings = CullSettings().changed(
        detector={"model": detector}, features={"count": keypoints}, mapping={"seed": seed}
    )
    metrics = command.cull(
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
    _sum_up(metrics, output)


@app.command()
def match(
    left: Path,
    right: Path,
    output: Output,
    method: Annotated[str, _method(STEREO_METHODS)] = "paper",
    detector: Detector = DEFAULT_MODEL,
    keypoints: Keypoints = None,
    device: Device = "auto",
) -> None:
    """Match a stereo pair by object."""
    from tiepoint.stereo import command
    from tiepoint.stereo.settings import StereoSettings

    settings = StereoSettings().changed(detector={"model": detector}, features={"count": keypoints})
    _sum_up(command.match(left, right, output, method=method, settings=settings, device=device), output)


@app.command()
def register(
    first: Path,
    second: Path,
    output: Output,
    method: Annotated[str, _method(STITCH_METHODS)] = "paper",
    weights: Weights = None,
    keypoints: Keypoints = None,
    device: Device = "auto",
) -> None:
    """Find the homography from one image to another."""
    from tiepoint.stitch import command
    from tiepoint.stitch.settings import RegistrationSettings

    settings = RegistrationSettings().changed(keypoints=keypoints)
    metrics = command.register(
        first, second, output, method=method, settings=settings, weights=weights, device=device
    )
    _sum_up(metrics, output)


@app.command()
def stitch(
    inputs: Annotated[list[Path], Argument(help="Two or more photos, or videos and frame folders.")],
    output: Output,
    method: Annotated[str, _method(STITCH_METHODS)] = "paper",
    weights: Weights = None,
    keypoints: Keypoints = None,
    frames: Frames = None,
    device: Device = "auto",
    video: Video = False,
) -> None:
    """Stitch photos or videos. The paper method paints out whatever differs between the views."""
    from tiepoint.stitch import command
    from tiepoint.stitch.settings import StitchSettings

    settings = StitchSettings().changed(registration={"keypoints": keypoints})
    metrics = command.stitch(
        inputs,
        output,
        method=method,
        settings=settings,
        weights=weights,
        frames=frames,
        device=device,
        video=video,
    )
    _sum_up(metrics, output)


@app.command()
def odometry(
    sequence: Annotated[Path, Argument(help="A KITTI, 7-Scenes or TUM sequence, a video or a frame folder.")],
    output: Output,
    method: Annotated[str, _method(ODOMETRY_METHODS)] = "paper",
    weights: Weights = None,
    frames: Frames = None,
    device: Device = "auto",
    video: Video = False,
) -> None:
    """Estimate a camera's trajectory."""
    from tiepoint.odometry import command

    metrics = command.odometry(
        sequence, output, method=method, weights=weights, frames=frames, device=device, video=video
    )
    _sum_up(metrics, output)


@app.command()
def track(
    sequence: Annotated[Path, Argument(help="A video or a folder of frames.")],
    output: Output,
    box: Annotated[str, Option(metavar="X,Y,W,H", help="The target in the first frame; zero-based pixels.")],
    method: Annotated[str, _method(TRACK_METHODS)] = "paper",
    keypoints: Keypoints = None,
    frames: Frames = None,
    video: Video = False,
) -> None:
    """Follow a bird, or any other target."""
    from tiepoint.track import command
    from tiepoint.track.settings import TrackSettings

    settings = TrackSettings().changed(features={"count": keypoints})
    metrics = command.track(
        sequence, output, box=box, method=method, settings=settings, frames=frames, video=video
    )
    _sum_up(metrics, output)


@app.command()
def evaluate(
    estimate: Path,
    truth: Path,
    output: Output,
    align: Annotated[str, Option(help="One of: none, rigid, similarity.")] = "rigid",
) -> None:
    """Score a TUM or KITTI trajectory file against a true one."""
    from tiepoint import evaluate as command

    _sum_up(command.evaluate(estimate, truth, output, align=align), output)


@app.command()
def demo(output: Output = Path("demo"), detector: Detector = DEFAULT_MODEL, device: Device = "auto") -> None:
    """Run all five jobs on rendered scenes, and write a report."""
    from tiepoint.demo import command

    page = command.demo(
        output, detector=detector, device=device, progress=lambda step: print(step, flush=True)
    )
    print(f"wrote {page}")


def _sum_up(metrics: dict[str, Any], output: Path) -> None:
    print(", ".join(f"{name} {value}" for name, value in metrics["scores"].items() if value is not None))
    print(f"wrote {output}")


def main() -> None:
    cv2.utils.logging.setLogLevel(cv2.utils.logging.LOG_LEVEL_SILENT)  # Its faults reach users as ours.
    try:
        app()
    except TiepointError as error:
        sys.exit(f"tiepoint: {error}")
    except OSError as error:
        sys.exit(f"tiepoint: {error.filename}: {error.strerror}" if error.filename else f"tiepoint: {error}")
