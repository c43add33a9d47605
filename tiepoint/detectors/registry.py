"""The table of detector kinds. Each is imported only when it is used."""

from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

from tiepoint.core.errors import TiepointError
from tiepoint.detectors.base import Detector, DetectorSettings

SSD300 = "ssd300-vgg16"


@dataclass(frozen=True)
class Kind:
    help: str
    accepts: Callable[[Path], bool]
    load: Callable[[DetectorSettings, str], Detector]


def _onnx(settings: DetectorSettings, device: str) -> Detector:
    from tiepoint.detectors.onnx import OnnxDetector

    return OnnxDetector(settings, device)


def _darknet(settings: DetectorSettings, device: str) -> Detector:
    from tiepoint.detectors.darknet import DarknetDetector

    return DarknetDetector(settings, device)


def _ssd300(settings: DetectorSettings, device: str) -> Detector:
    from tiepoint.detectors.ssd300 import Ssd300Detector

    return Ssd300Detector(settings, device)


def _hub(settings: DetectorSettings, device: str) -> Detector:
    from tiepoint.detectors.hub import HubDetector

    return HubDetector(settings, device)


DETECTORS = {
    "onnx": Kind("a YOLOX or SSD .onnx file", lambda path: path.suffix.lower() == ".onnx", _onnx),
    "darknet": Kind(
        "a Darknet YOLOv3 .cfg or .weights file, or their folder",
        lambda path: path.suffix.lower() in (".cfg", ".weights") or any(path.glob("*.cfg")),
        _darknet,
    ),
    "ssd300": Kind(
        f"{SSD300} or its .pth file",
        lambda path: str(path) == SSD300 or path.suffix.lower() in (".pth", ".pt"),
        _ssd300,
    ),
    "hub": Kind(
        "a Hugging Face model's name or folder",
        lambda path: (path / "config.json").is_file() or (not path.exists() and len(path.parts) == 2),
        _hub,
    ),
}


def describe_detectors() -> str:
    return "; ".join(kind.help for kind in DETECTORS.values())


def load_detector(settings: DetectorSettings, device: str = "auto") -> Detector:
    path = Path(settings.model)
    for kind in DETECTORS.values():
        if kind.accepts(path):
            return kind.load(settings, device)
    cause = "not a detector" if path.exists() else "no such detector"
    raise TiepointError(f"{path}: {cause}; give one of: {describe_detectors()}")
