"""The KITTI odometry and stereo 2015 layouts."""

from pathlib import Path

import numpy as np

from tiepoint.datasets.footage import Footage, Shot
from tiepoint.datasets.text import read_numbers, read_text, split_fields, to_number
from tiepoint.errors import TiepointError
from tiepoint.geometry.camera import Camera
from tiepoint.media.images import list_images, read_16bit


def read_odometry_footage(folder: Path) -> Footage:
    """The left camera of `sequences/NN`: colour if it is there, else grey."""
    camera = 2 if (folder / "image_2").is_dir() else 0
    images = list_images(folder / f"image_{camera}")
    times = read_numbers(folder / "times.txt", [1])[:, 0]
    if len(times) < len(images):
        raise TiepointError(f"{folder / 'times.txt'}: has {len(times)} times for {len(images)} images")
    # Times and true poses are looked up by position, so a gap would shift every later frame.
    for index, image in enumerate(images):
        if image.stem.isdecimal() and int(image.stem) != index:
            raise TiepointError(f"{image.parent}: frame {index:06} is missing or comes twice")
    shots = tuple(Shot(float(time), image) for time, image in zip(times, images, strict=False))
    return Footage(folder, shots, _read_camera(folder / "calib.txt", f"P{camera}"))


def read_stereo_footage(left: Path, right: Path) -> Footage:
    """Pairs of the same name. Of stereo 2015's two instants only `_10` has true disparity."""
    lefts, rights = list_images(left), {image.stem: image for image in list_images(right)}
    if all(image.stem.endswith(("_10", "_11")) for image in lefts):
        lefts = [image for image in lefts if image.stem.endswith("_10")] or lefts
    for image in lefts:
        if image.stem not in rights:
            raise TiepointError(f"{image}: has no partner of the same name in {right}")
    shots = tuple(Shot(float(index), image, right=rights[image.stem]) for index, image in enumerate(lefts))
    return Footage(left.parent, shots)


def find_disparity(left: Path) -> np.ndarray | None:
    """A left image's true disparity in pixels, 0 where unknown; None if the benchmark has none."""
    path = left.absolute().parent.parent / "disp_noc_0" / f"{left.stem}.png"
    return read_16bit(path, "disparity") / 256 if path.is_file() else None


def _read_camera(path: Path, name: str) -> Camera | None:
    for line, text in enumerate(read_text(path).splitlines() if path.is_file() else [], 1):
        label, _, rest = text.partition(":")
        if label.strip().upper() == name:
            values = [to_number(field, path, line) for field in split_fields(rest) if field]
            if len(values) != 12:
                raise TiepointError(f"{path}: line {line} has {len(values)} values, not 12")
            return Camera.parse({"fx": values[0], "fy": values[5], "cx": values[2], "cy": values[6]}, path)
    return None
