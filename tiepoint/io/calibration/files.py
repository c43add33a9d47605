"""What `camera` accepts: numbers, or one or two files whose content shows their format."""

import os
import re
from collections.abc import Callable, Sequence
from contextlib import suppress
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Any

from tiepoint.core.errors import TiepointError
from tiepoint.io.calibration import kalibr, kitti, middlebury, opencv, orbslam, own, ros
from tiepoint.io.calibration.own import Calibration, parse_calibration
from tiepoint.io.calibration.values import Document, Values, load_document
from tiepoint.io.text import read_text, split_fields

LARGEST_FILE = 5_000_000  # Bytes. OpenCV's sample may save every corner that it found.
_PARTNERS = (("left", "right"), ("intrinsic", "extrinsic"), ("cam0", "cam1"))

_Cameras = tuple[Values, Callable[[], Values | None]]
"""The first camera, and what reads the second."""


def read_calibration(source: str | Path | Sequence[Path], views: Sequence[str] = ()) -> Calibration:
    """Read `FX,FY,CX,CY[,WIDTH,HEIGHT]`, a file, or several with commas: a pair's two, and an IMU's.

    `views` names the footage's folders or topics, by which cameras are chosen from a file of several.
    With two views, a file's partner beside it is read too. With fewer, a second camera that cannot be used
    is left out.
    """
    paths = _paths(source)
    if not paths:
        return _from_numbers(str(source))
    imu_files = [path for path in paths if len(paths) > 1 and _is_of_imu(path)]
    paths = [path for path in paths if path not in imu_files] or paths
    first, read_second = _cameras(paths, views)
    calibration = parse_calibration(first, paths[0])
    with suppress(*[TiepointError] * (len(views) != 2)):
        calibration = parse_calibration(first | {"right": read_second()}, paths[0])
    return replace(calibration, imu=partial(_imu, paths[0], imu_files, views))


def calibration_beside(left: Path) -> Calibration | None:
    """A stereo benchmark's own calibration of one left image."""
    folder = left.absolute().parent
    places = [folder.parent / "calib_cam_to_cam" / f"{left.stem.partition('_')[0]}.txt"]
    places += [folder / "calib.txt"] if left.stem == "im0" else []
    return next((read_calibration(place, ["left", "right"]) for place in places if place.is_file()), None)


def _paths(source: str | Path | Sequence[Path]) -> list[Path]:
    if not isinstance(source, str | Path):
        return list(source)
    for names in ([str(source)], [name.strip() for name in str(source).split(",", 2)]):
        if all(map(os.path.isfile, names)):  # Unlike Path's, it takes a name that is too long.
            return [Path(name) for name in names]
    return []


def _from_numbers(text: str) -> Calibration:
    fields = split_fields(text.strip(" ()[]"))
    if len(fields) not in (4, 6) or re.search(r"[/@]", text):
        shown = "" if re.search(r":/|@", text) else f" {text}"  # A camera's address may hold its password.
        raise TiepointError(f"camera{shown}: neither a file nor four numbers FX,FY,CX,CY")
    values = dict(zip(("fx", "fy", "cx", "cy"), fields, strict=False))
    return parse_calibration(values | {"size": fields[4:] or None}, "camera")


def _cameras(paths: list[Path], views: Sequence[str]) -> _Cameras:
    text = _text(paths[0])
    if middlebury.is_middlebury(text):
        return _split(middlebury.cameras(text, paths[0]))
    if kitti.is_kitti(text):
        return _split(kitti.cameras(text, paths[0], views))
    file = load_document(text, paths[0])
    if orbslam.is_settings(file):
        return orbslam.first_camera(file), lambda: orbslam.second_camera(file)
    if kalibr.is_chain(file):
        return _pair(kalibr.cameras_of(file, views), kalibr.camera, kalibr.second_camera)
    if file.has("fx", "fy") and not opencv.has_intrinsics(file):
        return _split(_lowered(file.content))
    is_extrinsics = opencv.has_extrinsics(file) and not opencv.has_intrinsics(file)
    if len(paths) == 1 and (len(views) == 2 or is_extrinsics):
        paths = _with_partner(paths[0])
    return _of_one_or_two_files([load_document(_text(path), path) for path in paths], views)


def _is_of_imu(path: Path) -> bool:
    with suppress(TiepointError):
        file = load_document(_text(path), path)
        return kalibr.is_imu(file) and not kalibr.is_chain(file)
    return False


def _imu(path: Path, imu_files: list[Path], views: Sequence[str]) -> Values:
    """Of the first camera's file, with the IMU's own file that was given or lies beside it."""
    text = _text(path)
    beside = next((each for each in [*imu_files, *kalibr.imu_files_beside(path)] if each.is_file()), None)
    imu_file = load_document(_text(beside), beside) if beside else None
    if middlebury.is_middlebury(text) or kitti.is_kitti(text):
        return kalibr.imu(None, imu_file)
    file = load_document(text, path)
    if kalibr.is_chain(file):
        return kalibr.imu(kalibr.cameras_of(file, views)[0], imu_file)
    if kalibr.is_sensor(file):
        return kalibr.imu(file, imu_file)
    return kalibr.imu(None, imu_file) | (orbslam.imu(file) if orbslam.is_settings(file) else own.imu(file))


def _of_one_or_two_files(files: list[Document], views: Sequence[str]) -> _Cameras:
    if ros.is_camera_info(files[0]):
        is_rectified = any(map(ros.shows_rectified, views))
        first = partial(ros.camera, is_rectified=is_rectified)
        return _pair(files, first, partial(ros.second_camera, is_rectified=is_rectified))
    if kalibr.is_sensor(files[0]):
        return _pair(files, kalibr.camera, kalibr.second_camera)
    file = next(filter(opencv.has_intrinsics, files), None)
    if file is None:
        raise TiepointError(
            f"{files[0].name}: has no fx, camera_matrix, M1, intrinsics or Camera.fx, so it is no calibration"
            " of tiepoint's, OpenCV's, ROS's, Kalibr's or ORB-SLAM's"
        )
    extrinsics = next(filter(opencv.has_extrinsics, [file, *files]), file)
    return opencv.first_camera(file), lambda: opencv.second_camera(file, extrinsics)


def _pair(
    files: list[Document], first: Callable[[Document], Values], second: Callable[[Document, Document], Values]
) -> _Cameras:
    return first(files[0]), lambda: second(files[0], files[1]) if len(files) > 1 else None


def _split(values: Values) -> _Cameras:
    right = values.pop("right", None)
    return values, lambda: right


def _with_partner(path: Path) -> list[Path]:
    """In order, with the file whose name or folder differs by one of `_PARTNERS`."""
    name = f"{path.absolute().parent.name}/{path.name}"
    for words in _PARTNERS:
        for spell in (str.lower, str.title, str.upper):
            first, second = map(spell, words)
            names = name.replace(second, first), name.replace(first, second)
            paths = [path.absolute().parent.parent / each for each in names]
            if name in names and names[0] != names[1] and all(each.is_file() for each in paths):
                return paths
    return [path]


def _text(path: Path) -> str:
    if path.stat().st_size > LARGEST_FILE:
        raise TiepointError(f"{path}: is too large to be a calibration file")
    return read_text(path)


def _lowered(values: Any) -> Any:
    if not isinstance(values, dict):
        return values
    return {str(key).lower(): _lowered(value) for key, value in values.items()}
