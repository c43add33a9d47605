"""Recognise a sequence's layout, and open its footage."""

from collections.abc import Callable
from dataclasses import replace
from pathlib import Path

from tiepoint.core.errors import TiepointError
from tiepoint.io.calibration import read_calibration
from tiepoint.io.images import is_image, list_images
from tiepoint.sources import kitti, otb, seven_scenes, tum
from tiepoint.sources.addresses import is_address, without_secrets
from tiepoint.sources.footage import Footage, Shot, parse_span, untimed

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


def open_footage(
    path: str | Path,
    frames: str | None = None,
    camera: str | Path | None = None,
    right: str | Path | None = None,
) -> Footage:
    """A benchmark sequence, a folder of images or a video. With `right`, two images, folders or videos.

    Calibration comes from `camera`, else from a `camera.yaml` in the folder, else from the benchmark.
    """
    path = Path(path)
    for each in (path, Path(right or path)):
        if is_address(each):
            raise TiepointError(f"{without_secrets(each)}: only stitch takes live cameras; record it first")
        if not each.exists():
            raise TiepointError(f"{each}: no such file or folder")
    footage = (
        _read_pair(path, Path(right)) if right else _read_folder(path) if path.is_dir() else Footage(path)
    )
    footage = replace(footage, span=parse_span(frames))
    if camera is None and (path / "camera.yaml").is_file():
        camera = path / "camera.yaml"
    if camera is None:
        return footage
    given = read_calibration(camera, [f"image_{kitti.left_camera(path)}"])
    depth_scale = given.depth_scale or footage.depth_scale
    return replace(footage, camera=given.camera, right=given.camera.right, depth_scale=depth_scale)


def _read_pair(left: Path, right: Path) -> Footage:
    if left.is_dir() != right.is_dir() or is_image(left) != is_image(right):
        raise TiepointError(f"{left} and {right}: give two images, two folders or two videos")
    if left.is_dir():
        return kitti.read_stereo_footage(left, right)
    return (
        Footage(left, (Shot(0.0, left, right=right),)) if is_image(left) else Footage(left, right_video=right)
    )


def _read_folder(folder: Path) -> Footage:
    for pattern, read in LAYOUTS.items():
        if any(folder.glob(pattern)):
            return read(folder)
    return Footage(folder, untimed(list_images(folder)))
