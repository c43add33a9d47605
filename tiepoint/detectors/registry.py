"""The table of detector kinds. A kind's module is imported only when it is used."""

import os
import re
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from pkgutil import resolve_name

from tiepoint.core.errors import TiepointError, full_install_for
from tiepoint.detectors.base import DEFAULT_MODEL, DetectorSettings, NetworkDetector
from tiepoint.runtime.device import check_device

SSD300 = "ssd300-vgg16"
HUB_NAME = re.compile(r"\w[\w.-]*/\w[\w.-]*(@[\w./-]+)?")


@dataclass(frozen=True)
class Kind:
    help: str
    accepts: Callable[[Path], bool]
    factory: str
    """`module:name` of what makes the detector from its settings and a device."""


DETECTORS = {
    "onnx": Kind(
        "a YOLO or SSD .onnx file",
        lambda path: path.suffix.lower() == ".onnx",
        "tiepoint.detectors.onnx:load_onnx_detector",
    ),
    "darknet": Kind(
        "a Darknet YOLOv3 .cfg or .weights file, or their folder",
        lambda path: path.suffix.lower() in (".cfg", ".weights") or any(path.glob("*.cfg")),
        "tiepoint.detectors.darknet:DarknetDetector",
    ),
    "ssd300": Kind(
        f"{SSD300} or its .pth file",
        lambda path: str(path) == SSD300 or path.suffix.lower() in (".pth", ".pt"),
        "tiepoint.detectors.ssd300:Ssd300Detector",
    ),
    "hub": Kind(
        "a Hugging Face model's name or folder",
        lambda path: (
            (path / "config.json").is_file()
            or (not path.exists() and HUB_NAME.fullmatch(path.as_posix()) is not None)
        ),
        "tiepoint.detectors.hub:load_hub_detector",
    ),
}


def describe_detectors() -> str:
    return "; ".join(kind.help for kind in DETECTORS.values())


def load_detector(
    model: str | os.PathLike[str] | DetectorSettings = DEFAULT_MODEL,
    device: str = "auto",
    *,
    size: int | None = None,
    score: float | None = None,
    int8: bool | None = None,
) -> NetworkDetector:
    """A callable from a list of uint8 BGR or grey images to a `Detections` for each.

    Args:
        model: A Hugging Face name or folder, an ONNX, Darknet or SSD300 file, or `DetectorSettings`.
            The default is DETR, which knows COCO's classes and is downloaded once.
        device: `auto`, `cpu`, `cuda` or `cuda:N`.
        size: The short side in pixels that images are scaled to, where the model takes any size.
            Without it the model's own is used, which is 800 for DETR.
        score: Detections that score no more than this are dropped; 0.5 unless given.
        int8: False runs the default model in float32 on the CPU, at a third of the speed.

    Raises:
        TiepointError: The model cannot be found, fetched or read, or the device does not work.

    Example:
        >>> from skimage.data import astronaut
        >>> detector = load_detector(size=256, score=0.9)
        >>> [found] = detector([astronaut()[..., ::-1]])
        >>> "person" in found.labels
        True
    """
    settings = model if isinstance(model, DetectorSettings) else DetectorSettings(model=os.fspath(model))
    name = os.path.expanduser(settings.model)  # noqa: PTH111 (a Path would change a hub name's slash)
    settings = settings.changed(model=name, size=size, score=score, int8=int8)
    path = Path(name)
    for kind in DETECTORS.values():
        if kind.accepts(path):
            with full_install_for(f"the detector {path}"):
                return resolve_name(kind.factory)(settings, check_device(device))
    cause = "not a detector" if path.exists() else "no such detector"
    raise TiepointError(f"{path}: {cause}; give one of: {describe_detectors()}")
