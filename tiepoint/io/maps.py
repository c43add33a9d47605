"""A saved map's file."""

import json
from pathlib import Path

import numpy as np
from safetensors import SafetensorError, safe_open
from safetensors.numpy import save

from tiepoint.core.camera import Camera
from tiepoint.core.errors import TiepointError
from tiepoint.slam.saved import SavedMap

MAP_FILE = "map.safetensors"
FORMAT_VERSION = 1


def write_map(path: Path, saved: SavedMap) -> None:
    header = {
        "kind": "map",
        "version": FORMAT_VERSION,
        "camera": saved.camera.model_dump(mode="json"),
        "disparity_at_1m": saved.disparity_at_1m,
        "scale": saved.scale,
    }
    arrays = {name: np.ascontiguousarray(array) for name, array in saved.arrays.items()}
    path.write_bytes(save(arrays, {"tiepoint": json.dumps(header)}))


def read_map(path: str | Path) -> SavedMap:
    """From the file, or from the folder of the run that wrote it."""
    path = Path(path) / MAP_FILE if Path(path).is_dir() else Path(path)
    if not path.is_file():
        raise TiepointError(f"{path}: no such map; odometry and cull write one")
    try:
        with safe_open(path, "numpy") as file:
            header = json.loads((file.metadata() or {}).get("tiepoint", "{}"))
            if header.get("kind") != "map":
                raise TiepointError(f"{path}: not a map; give a run's {MAP_FILE}")
            if header["version"] > FORMAT_VERSION:
                raise TiepointError(f"{path}: format version {header['version']} needs a newer tiepoint")
            names = file.keys()
            arrays = {name: file.get_tensor(name) for name in names}
    except SafetensorError:
        raise TiepointError(f"{path}: not a map, or a damaged one; give a run's {MAP_FILE}") from None
    return SavedMap(arrays, Camera.parse(header["camera"], path), header["disparity_at_1m"], header["scale"])
