"""The KITTI odometry and stereo 2015 layouts."""

import re
from dataclasses import replace
from pathlib import Path

from tiepoint.core.errors import TiepointError
from tiepoint.io.calibration import read_calibration
from tiepoint.io.images import list_images
from tiepoint.io.text import read_numbers
from tiepoint.sources.footage import Footage, Shot, untimed

CAMERA_HEIGHT_M = 1.65
FOCAL_LENGTHS = (707, 718, 719, 722)  # They tell KITTI's own car from other footage in its layout.


def left_camera(path: Path) -> int:
    """The number of the left camera in or at a path: colour if it is there, else grey."""
    is_grey = {path.name, path.absolute().parent.name} & {"image_0", "image_00"} or (
        path / "image_0"
    ).is_dir()
    return 0 if is_grey and not (path / "image_2").is_dir() else 2


def read_odometry_footage(folder: Path) -> Footage:
    """`sequences/NN`, with the right camera where it is there."""
    camera = left_camera(folder)
    images = list_images(folder / f"image_{camera}")
    times = read_numbers(folder / "times.txt", [1])[:, 0]
    if len(times) < len(images):
        raise TiepointError(f"{folder / 'times.txt'}: has {len(times)} times for {len(images)} images")
    # Times and true poses are looked up by position, so a gap would shift every later frame.
    for index, image in enumerate(images):
        if image.stem.isdecimal() and int(image.stem) != index:
            raise TiepointError(f"{image.parent}: frame {index:06} is missing or comes twice")
    shots = tuple(Shot(float(time), image) for time, image in zip(times, images, strict=False))
    if (right := folder / f"image_{camera + 1}").is_dir():
        shots = _with_partners(shots, right)
    if not (folder / "calib.txt").is_file():
        return Footage(folder, shots)
    calibration = read_calibration(folder / "calib.txt", [f"image_{camera}"])
    height_m = CAMERA_HEIGHT_M if round(calibration.camera.fx) in FOCAL_LENGTHS else None
    return Footage(folder, shots, calibration.camera, right=calibration.camera.right, height_m=height_m)


def read_stereo_footage(left: Path, right: Path) -> Footage:
    """Of stereo 2015's two instants only `_10` has true disparity."""
    lefts = list_images(left)
    if all(image.stem.endswith(("_10", "_11")) for image in lefts):
        lefts = [image for image in lefts if image.stem.endswith("_10")] or lefts
    return Footage(left.parent, _with_partners(untimed(lefts), right))


def _with_partners(shots: tuple[Shot, ...], folder: Path) -> tuple[Shot, ...]:
    """By name, or else by the numbers in the names, so that left_7 pairs with right_7."""
    rights = list_images(folder)
    by_name = {image.stem: image for image in rights}
    by_number = {_last_number(image): image for image in rights}
    if len(by_number) < len(rights):
        by_number = {}
    paired = []
    for shot in shots:
        if not (right := by_name.get(shot.image.stem) or by_number.get(_last_number(shot.image))):
            raise TiepointError(f"{shot.image}: has no partner of the same name or number in {folder}")
        paired.append(replace(shot, right=right))
    return tuple(paired)


def _last_number(image: Path) -> str:
    return re.findall(r"^|\d+(?:\.\d+)?", f" {image.stem}")[-1].lstrip("0")
