"""Recognise a sequence's layout, and open its footage."""

from collections.abc import Callable
from dataclasses import replace
from pathlib import Path

from tiepoint.datasets import kitti, otb, seven_scenes, tum
from tiepoint.datasets.calibration import read_calibration
from tiepoint.datasets.footage import Footage, parse_span, untimed
from tiepoint.errors import TiepointError
from tiepoint.media.images import list_images

# The first whose pattern finds something in the folder reads it. DAVIS is a plain folder of images.
LAYOUTS: dict[str, Callable[[Path], Footage]] = {
    "rgb.txt": tum.read_footage,
    "rgb": tum.read_unlisted_footage,
    "times.txt": kitti.read_odometry_footage,
    "image_3": lambda folder: kitti.read_stereo_footage(folder / "image_2", folder / "image_3"),
    "right": lambda folder: kitti.read_stereo_footage(folder / "left", folder / "right"),
    "frame-*.color.*": seven_scenes.read_footage,
    "img": otb.read_footage,
}


def open_footage(path: str | Path, frames: str | None = None, camera: str | Path | None = None) -> Footage:
    """A benchmark sequence, a folder of images or a video.

    Calibration comes from `camera`, else from a `camera.yaml` in the folder, else from the benchmark.
    """
    path = Path(path)
    if not path.exists():
        raise TiepointError(f"{path}: no such file or folder")
    footage = replace(_read_folder(path) if path.is_dir() else Footage(path), span=parse_span(frames))
    if camera is None and (path / "camera.yaml").is_file():
        camera = path / "camera.yaml"
    if camera is None:
        return footage
    intrinsics, depth_scale = read_calibration(camera)
    return replace(footage, camera=intrinsics, depth_scale=depth_scale or footage.depth_scale)


def _read_folder(folder: Path) -> Footage:
    for pattern, read in LAYOUTS.items():
        if any(folder.glob(pattern)):
            return read(folder)
    return Footage(folder, untimed(list_images(folder)))
