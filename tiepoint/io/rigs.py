"""Read and write `rig.json`, and map points through it."""

import json
from pathlib import Path

import numpy as np
from numpy.typing import ArrayLike

from tiepoint.core.errors import TiepointError
from tiepoint.io.outputs import read_json
from tiepoint.stitching.rig.rig import RIG_VERSION, Rig


def write_rig(path: str | Path, rig: Rig) -> None:
    Path(path).write_text(
        json.dumps(rig.model_dump(), ensure_ascii=False) + "\n", "utf-8", "backslashreplace"
    )


def read_rig(path: str | Path) -> Rig:
    content = read_json(Path(path))
    if isinstance(content.get("version"), int) and content["version"] > RIG_VERSION:
        raise TiepointError(f"{path}: format version {content['version']} needs a newer tiepoint")
    return Rig.parse(content, path)


def locate(rig: str | Path, view: int, points: ArrayLike) -> np.ndarray:
    """Pixels (N, 2) of one input, counted from 1 in the order given to `stitch`, in the panorama."""
    loaded = read_rig(rig)
    views = {each.number + 1: each for each in loaded.views}
    if view not in views:
        raise TiepointError(f"{rig}: has no view {view}; it has {', '.join(map(str, views))}")
    xy = np.reshape(points, (-1, 2)).astype(float)
    size = views[view].size
    if not ((xy >= -0.5) & (xy <= np.subtract(size, 0.5))).all():
        raise TiepointError(f"{rig}: a point lies outside view {view}, which is {size[0]}x{size[1]}")
    return loaded.to_panorama(views[view], xy)


def locate_in_inputs(rig: str | Path, x: float, y: float) -> dict[int, np.ndarray]:
    """A pixel of the panorama in each input that sees it, counted from 1, the most central first."""
    return {view.number + 1: xy for view, xy in read_rig(rig).cameras_at(x, y)}
