"""The options that several commands share."""

from collections.abc import Iterable
from pathlib import Path
from typing import Annotated, Any

from tiepoint.core.camera import Camera
from tiepoint.core.options import Flag
from tiepoint.core.perception import AnyDetector
from tiepoint.detectors.registry import describe_detectors

SOURCES = "a video, a frame folder, a benchmark's sequence, a ROS bag, a camera's address, or webcam:N."

Output = Annotated[str | Path, Flag("The folder to write into.", name="-o")]
DetectorOption = Annotated[
    str | Path | AnyDetector | None, Flag(f"DETR, or one of: {describe_detectors()}.", "NAME_OR_FILE")
]
KeypointCount = Annotated[int | None, Flag("The most keypoints to keep in an image.", "N")]
Device = Annotated[str, Flag("Where networks run: auto, cpu, cuda or cuda:N.")]
Video = Annotated[bool, Flag("Also write annotated.mp4.")]
Serve = Annotated[str | int | None, Flag("Show the annotated frames in a browser.", "[HOST:]PORT")]
Rerun = Annotated[str | Path | None, Flag("Also record the run for Rerun's viewer.", "FILE.rrd")]
Weights = Annotated[str | Path | None, Flag("Trained weights, as a safetensors file.")]
CameraOption = Annotated[str | Path | Camera | None, Flag("A calibration file, or FX,FY,CX,CY.")]


def choice(names: Iterable[str]) -> Flag:
    return Flag(f"One of: {', '.join(names)}.")


def split_detector(detector: DetectorOption) -> tuple[dict[str, Any], AnyDetector | None]:
    """A name or a file is a change to the detector's settings. Anything else is the detector itself."""
    return ({"model": str(detector)}, None) if isinstance(detector, str | Path) else ({}, detector)
