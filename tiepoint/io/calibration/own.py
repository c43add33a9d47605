"""`camera.yaml`, whose keys every other format is translated into."""

from dataclasses import dataclass
from pathlib import Path

import yaml
from pydantic import PositiveFloat

from tiepoint.core.camera import Camera
from tiepoint.io.calibration.values import Values


@dataclass(frozen=True)
class Calibration:
    """A camera or a pair. `depth_scale` is the depth images' units per metre."""

    camera: Camera
    depth_scale: float | None = None


class _CameraFile(Camera):
    depth_scale: PositiveFloat | None = None


def parse_calibration(values: Values, source: object) -> Calibration:
    file = _CameraFile.parse(values, source)
    return Calibration(Camera(**file.model_dump(exclude={"depth_scale"})), file.depth_scale)


def write_calibration(path: Path, calibration: Calibration) -> None:
    values = calibration.camera.model_dump(mode="json", exclude_defaults=True)
    if calibration.depth_scale:
        values["depth_scale"] = calibration.depth_scale
    path.write_text(yaml.safe_dump(values, sort_keys=False, default_flow_style=None), "utf-8")
