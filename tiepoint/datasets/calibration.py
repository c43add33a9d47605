"""What `--camera` accepts: four numbers, or a YAML file."""

from pathlib import Path

import yaml
from pydantic import PositiveFloat

from tiepoint.datasets.text import read_text, split_fields
from tiepoint.errors import TiepointError, first_line
from tiepoint.geometry.camera import Camera


class _CameraFile(Camera):
    depth_scale: PositiveFloat | None = None


def read_calibration(source: str | Path) -> tuple[Camera, float | None]:
    """The intrinsics and, if the file states it, the depth images' units per metre."""
    if not Path(source).is_file():
        fields = split_fields(str(source))
        if len(fields) != 4:
            raise TiepointError(f"camera {source}: neither a file nor four numbers FX,FY,CX,CY")
        return Camera.parse(dict(zip(("fx", "fy", "cx", "cy"), fields, strict=True)), "camera"), None
    try:
        values = yaml.safe_load(read_text(Path(source)))
    except yaml.YAMLError as error:
        raise TiepointError(f"{source}: not valid YAML ({first_line(error)})") from None
    if isinstance(values, dict):
        values = {str(key).lower(): value for key, value in values.items()}
    file = _CameraFile.parse(values, source)
    return Camera(**file.model_dump(exclude={"depth_scale"})), file.depth_scale
