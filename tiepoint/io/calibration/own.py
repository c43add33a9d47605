"""`camera.yaml`, whose keys every other format is translated into."""

from collections.abc import Callable
from dataclasses import dataclass, field
from pathlib import Path

import yaml
from pydantic import PositiveFloat

from tiepoint.core.camera import Camera
from tiepoint.io.calibration.values import Document, Values


@dataclass(frozen=True)
class Calibration:
    """A camera or a pair. `depth_scale` is the depth images' units per metre.

    `imu` reads what is stated of an IMU, in the keys of `Imu`. Its faults concern only a run that has one.
    """

    camera: Camera
    depth_scale: float | None = None
    imu: Callable[[], Values] = field(default=dict, compare=False)


class _CameraFile(Camera):
    depth_scale: PositiveFloat | None = None


def parse_calibration(values: Values, source: object) -> Calibration:
    file = _CameraFile.parse(values | {"imu": None}, source)
    return Calibration(Camera(**file.model_dump(exclude={"depth_scale"})), file.depth_scale)


def imu(file: Document) -> Values:
    """Its matrix may be written flat."""
    part = file.part("imu")
    values = {str(key).lower(): value for key, value in part.content.items()}
    if part.has("camera_from_imu"):
        values["camera_from_imu"] = part.numbers("camera_from_imu", counts=(16,)).reshape(4, 4).tolist()
    return values


def write_calibration(path: Path, calibration: Calibration) -> None:
    values = calibration.camera.model_dump(mode="json", exclude_defaults=True)
    if calibration.depth_scale:
        values["depth_scale"] = calibration.depth_scale
    path.write_text(yaml.safe_dump(values, sort_keys=False, default_flow_style=None), "utf-8")
