"""The 7-Scenes layout. Its depth is not registered to its colour, so only colour is read."""

from pathlib import Path

import numpy as np

from tiepoint.core.camera import Camera
from tiepoint.core.errors import TiepointError
from tiepoint.core.poses import Trajectory
from tiepoint.io.images import list_images
from tiepoint.io.text import read_numbers
from tiepoint.sources.footage import Footage, untimed

COLOUR_CAMERA = Camera(fx=525, fy=525, cx=320, cy=240)


def read_footage(folder: Path) -> Footage:
    return Footage(folder, untimed(_colour_images(folder)), COLOUR_CAMERA)


def read_poses(folder: Path) -> Trajectory:
    poses = []
    for image in _colour_images(folder):
        path = folder / f"{image.stem.removesuffix('.color')}.pose.txt"
        poses.append(read_numbers(path, [4]))
        if len(poses[-1]) != 4:
            raise TiepointError(f"{path}: is not a 4x4 matrix")
    return Trajectory(np.array(poses), frames=np.arange(len(poses)))


def _colour_images(folder: Path) -> list[Path]:
    return [image for image in list_images(folder) if image.stem.endswith(".color")]
