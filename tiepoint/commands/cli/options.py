"""The options that several commands share, and their closing lines."""

from collections.abc import Iterable
from pathlib import Path
from typing import Annotated, Any

from typer import Option

from tiepoint.detectors.registry import describe_detectors

Output = Annotated[Path, Option("-o", "--output", help="The folder to write into.")]
Detector = Annotated[str, Option(metavar="NAME_OR_FILE", help=f"One of: {describe_detectors()}.")]
Keypoints = Annotated[int | None, Option(metavar="N", help="The most keypoints to keep in an image.")]
Frames = Annotated[str | None, Option(metavar="A:B", help="Frames from A up to but not including B.")]
Device = Annotated[str, Option(help="Where networks run: auto, cpu, cuda or cuda:N.")]
Video = Annotated[bool, Option("--video", help="Also write annotated.mp4.")]
Weights = Annotated[Path | None, Option(help="Trained weights, as a safetensors file.")]
Camera = Annotated[str | None, Option(help="A calibration file, or FX,FY,CX,CY.")]


def one_of(table: Iterable[str]) -> Any:
    return Option(help=f"One of: {', '.join(table)}.")


def sum_up(metrics: dict[str, Any], output: Path) -> None:
    print(", ".join(f"{name} {value}" for name, value in metrics["scores"].items() if value is not None))
    for note in metrics.get("notes", ()):
        print(note)
    print(f"wrote {output}")
