"""KITTI's odometry, raw and stereo layouts: a sequence, or one camera's folder."""

import re
from contextlib import suppress
from pathlib import Path

from tiepoint.core.errors import TiepointError
from tiepoint.io.images import list_images
from tiepoint.io.times import read_times
from tiepoint.sources.image_files import ImageFiles

CAMERA_HEIGHT_M = 1.65
FOCAL_LENGTHS = (707, 718, 719, 722)  # They tell KITTI's own car from other footage in its layout.
_PAIRS = (
    ("image_2", "image_3"),
    ("image_0", "image_1"),
    ("image_02/data", "image_03/data"),
    ("image_00/data", "image_01/data"),
)


def recognise(folder: Path) -> ImageFiles | None:
    """Colour where it is there, else grey, and with the right camera where that is there."""
    for left, right in _PAIRS:
        if (folder / left).is_dir():
            camera = _camera(folder, folder / left)
            return camera.with_right(_camera(folder, folder / right)) if (folder / right).is_dir() else camera
    for frames in (folder / "data", folder):
        if re.search(r"/image_([0-3]|0[0-3]/data)$", frames.absolute().as_posix()) and frames.is_dir():
            return _camera(folder, frames)
    return None


def _camera(name: Path, frames: Path) -> ImageFiles:
    images = list_images(frames)
    above = frames.absolute().parents
    if frames.absolute().name == "data":
        times = above[0] / "timestamps.txt"
        places = [folder / "calib_cam_to_cam.txt" for folder in above[1:3]]
    else:
        times = above[0] / "times.txt"
        places = [above[0] / "calib.txt"]
    camera = ImageFiles(name, images, _times(times, images) if times.is_file() else None)
    camera.calibration_files = tuple(place for place in places if place.is_file())[:1]
    with suppress(TiepointError):  # A job that needs the calibration will say what is wrong with it.
        if (calibration := camera.calibration()) and round(calibration.camera.fx) in FOCAL_LENGTHS:
            camera.camera_height_m = CAMERA_HEIGHT_M
    return camera


def _times(path: Path, images: list[Path]) -> list[float]:
    times_s = read_times(path)
    if len(times_s) < len(images):
        raise TiepointError(f"{path}: has {len(times_s)} times for {len(images)} images")
    # Times and true poses are looked up by position, so a gap would shift every later frame.
    for index, image in enumerate(images):
        if image.stem.isdecimal() and int(image.stem) != index:
            raise TiepointError(f"{image.parent}: frame {index:06} is missing or comes twice")
    return times_s[: len(images)].tolist()
