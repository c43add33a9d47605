"""KITTI's odometry, raw and stereo layouts: a sequence, or one camera's folder."""

import re
from contextlib import suppress
from pathlib import Path

from tiepoint.core.errors import TiepointError
from tiepoint.io.calibration import read_calibration
from tiepoint.io.images import list_images
from tiepoint.io.times import read_times
from tiepoint.sources.image_files import ImageFiles

CAMERA_HEIGHT_M = 1.65
BASELINES_M = (0.53, 0.545)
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
    if all(re.fullmatch(r"\d{6}_1[01]", image.stem) for image in images):
        # The stereo benchmark has two instants of each scene, and a truth only for the first.
        images = [image for image in images if image.stem.endswith("_10")] or images
    above = frames.absolute().parents
    if frames.absolute().name == "data":
        times = above[0] / "timestamps.txt"
        places = [folder / "calib_cam_to_cam.txt" for folder in above[1:3]]
    else:
        times = above[0] / "times.txt"
        places = [above[0] / "calib.txt"]
    camera = ImageFiles(name, images, _times(times, images) if times.is_file() else None)
    camera.calibration_files = tuple(place for place in places if place.is_file())[:1]
    if any(map(_is_kittis_rig, camera.calibration_files)):
        camera.camera_height_m = CAMERA_HEIGHT_M
    return camera


def _is_kittis_rig(calibration: Path) -> bool:
    """Others keep their footage in this layout too, but only KITTI's car has its two pairs of cameras."""
    with suppress(TiepointError):  # A job that needs the calibration will say what is wrong with it.
        rights = [read_calibration(calibration, [f"image_{left}"]).camera.right for left in (0, 2)]
        baselines_m = [-right.translation_m[0] if right and right.translation_m else 0 for right in rights]
        return all(BASELINES_M[0] < each < BASELINES_M[1] for each in baselines_m)
    return False


def _times(path: Path, images: list[Path]) -> list[float]:
    times_s = read_times(path)
    if len(times_s) < len(images):
        raise TiepointError(f"{path}: has {len(times_s)} times for {len(images)} images")
    # Times and true poses are looked up by position, so a gap would shift every later frame.
    for index, image in enumerate(images):
        if image.stem.isdecimal() and int(image.stem) != index:
            raise TiepointError(f"{image.parent}: frame {index:06} is missing or comes twice")
    return times_s[: len(images)].tolist()
