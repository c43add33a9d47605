"""A saved map's file."""

import json
import zlib
from collections.abc import Mapping
from pathlib import Path

import numpy as np
from pydantic import PositiveFloat
from safetensors import SafetensorError, safe_open
from safetensors.numpy import save

from tiepoint.core.camera import Camera
from tiepoint.core.errors import TiepointError
from tiepoint.core.settings import Settings
from tiepoint.io.outputs import atomic_directory
from tiepoint.slam.saved import SavedMap

MAP_FILE = "map.safetensors"
FORMAT_VERSION = 1


class _MapHeader(Settings):
    kind: str = "map"
    version: int = FORMAT_VERSION
    camera: Camera
    disparity_at_1m: PositiveFloat
    scale: str
    crc32: int | None = None
    """Of the lens and the arrays. Maps of earlier releases have none."""


def write_map(path: str | Path, saved: SavedMap | None) -> None:
    """Write a finished path's `map`.

    Example:
        >>> import cv2
        >>> from tiepoint import Frame, Slam
        >>> wall = cv2.resize(np.random.default_rng(0).integers(0, 256, (60, 80), np.uint8), (320, 240))
        >>> slam = Slam(Camera(fx=300, fy=300, cx=160, cy=120))
        >>> _ = slam.step(Frame(0, [wall], np.full((240, 320), 2.0)))
        >>> write_map("wall.safetensors", slam.finish().map)
        >>> read_map("wall.safetensors").scale
        'metres'
    """
    if saved is None:
        raise TiepointError(f"{path}: there is no map to write, since the camera placed no landmarks")
    arrays = {name: np.ascontiguousarray(array) for name, array in saved.arrays.items()}
    header = _MapHeader(camera=saved.camera, disparity_at_1m=saved.disparity_at_1m, scale=saved.scale)
    header = header.changed(crc32=_checksum(header, arrays))
    with atomic_directory(Path(path).parent) as draft:
        (draft / Path(path).name).write_bytes(
            save(arrays, {"tiepoint": json.dumps(header.model_dump(mode="json"))})
        )


def read_map(path: str | Path) -> SavedMap:
    """From the file, or from the folder of the run that wrote it.

    Example:
        >>> read_map("absent")
        Traceback (most recent call last):
        tiepoint.core.errors.TiepointError: absent: no such map; odometry and cull write one
    """
    path = Path(path) / MAP_FILE if Path(path).is_dir() else Path(path)
    if not path.is_file():
        raise TiepointError(f"{path}: no such map; odometry and cull write one")
    try:
        with safe_open(path, "numpy") as file:
            values = json.loads((file.metadata() or {}).get("tiepoint", "{}"))
            if not isinstance(values, dict) or values.get("kind") != "map":
                raise TiepointError(f"{path}: not a map; give a run's {MAP_FILE}")
            if values.get("version", 0) > FORMAT_VERSION:
                raise TiepointError(f"{path}: format version {values['version']} needs a newer tiepoint")
            names = file.keys()
            arrays = {name: file.get_tensor(name) for name in names}
    except (SafetensorError, json.JSONDecodeError, TypeError):
        raise TiepointError(f"{path}: not a map, or a damaged one; give a run's {MAP_FILE}") from None
    header = _MapHeader.parse(values, f"{path}: a damaged map")
    saved = SavedMap(arrays, header.camera, header.disparity_at_1m, header.scale)
    is_altered = header.crc32 not in (None, _checksum(header, arrays))
    if fault := "its checksum is wrong" if is_altered else saved.find_fault():
        raise TiepointError(f"{path}: a damaged map: {fault}")
    return saved


def _checksum(header: _MapHeader, arrays: Mapping[str, np.ndarray]) -> int:
    lens = header.camera
    crc = zlib.crc32(
        np.array([lens.fx, lens.fy, lens.cx, lens.cy, *lens.distortion, header.disparity_at_1m]).tobytes()
    )
    for name in sorted(arrays):
        crc = zlib.crc32(arrays[name].tobytes(), crc)
    return crc
