"""The options that several commands share, and their closing lines."""

import inspect
from collections.abc import Callable, Iterable
from pathlib import Path
from typing import Annotated, Any

from typer import Option

from tiepoint.core import camera as cameras
from tiepoint.detectors.registry import describe_detectors

Output = Annotated[Path, Option("-o", "--output", help="The folder to write into.")]
Detector = Annotated[str, Option(metavar="NAME_OR_FILE", help=f"One of: {describe_detectors()}.")]
Keypoints = Annotated[int | None, Option(metavar="N", help="The most keypoints to keep in an image.")]
Frames = Annotated[str | None, Option(metavar="A:B", help="Frames from A up to but not including B.")]
Device = Annotated[str, Option(help="Where networks run: auto, cpu, cuda or cuda:N.")]
Video = Annotated[bool, Option("--video", help="Also write annotated.mp4.")]
Weights = Annotated[Path | None, Option(help="Trained weights, as a safetensors file.")]
Camera = Annotated[str | None, Option(help="A calibration file, or FX,FY,CX,CY.")]
SOURCES = "a video, a frame folder, a benchmark's sequence, a ROS bag, a camera's address, or webcam:N."


def _source_options(
    frames: Frames = None,
    fps: Annotated[float | None, Option(help="The rate of frames that have no times.")] = None,
    times: Annotated[Path | None, Option(help="A file with each frame's time, one on a line.")] = None,
    topics: Annotated[str | None, Option(metavar="A,B", help="A bag's image and depth topics.")] = None,
    side_by_side: Annotated[bool, Option("--side-by-side", help="Each frame holds both views.")] = False,
) -> None:
    """The command line's side of `SourceOptions`."""


def with_source_options(command: Callable[..., None]) -> Callable[..., None]:
    """Spell out a command's `**reading`, if it has one, as the options that every source takes."""
    signature = inspect.signature(command)
    if "reading" in signature.parameters:
        own = [each for each in signature.parameters.values() if each.name != "reading"]
        shared = inspect.signature(_source_options).parameters.values()
        vars(command)["__signature__"] = signature.replace(parameters=[*own, *shared])
        command.__annotations__ |= _source_options.__annotations__
    return command


def one_of(table: Iterable[str]) -> Any:
    return Option(help=f"One of: {', '.join(table)}.")


def sum_up(metrics: dict[str, Any], output: Path) -> None:
    print(", ".join(f"{name} {value}" for name, value in metrics["scores"].items() if value is not None))
    if used := metrics.get("camera"):
        lens = {key: value for key, value in used.items() if key in cameras.Camera.model_fields}
        print(cameras.Camera(**lens).describe())
    for note in metrics.get("notes", ()):
        print(note)
    print(f"wrote {output}")
