"""The TUM RGB-D layout, which Bonn RGB-D Dynamic shares."""

from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path

import cv2
import numpy as np

from tiepoint.core.camera import Camera
from tiepoint.core.errors import TiepointError
from tiepoint.core.times import nearest_in_time
from tiepoint.io.images import decode_image, list_images
from tiepoint.io.text import read_rows, to_number, to_seconds
from tiepoint.sources.footage import Footage, Shot, untimed

UNITS_PER_METRE = 5000.0
DEPTH_TOLERANCE_S = 0.04  # One dropped depth frame at 30 fps leaves its neighbours in reach.

READOUT_S = 0.026  # Taken for all of these PrimeSense cameras. The data sets do not state it.

# The published calibrations, by the word in a sequence folder's name.
CAMERAS = {
    "freiburg1": Camera(
        fx=517.3,
        fy=516.5,
        cx=318.6,
        cy=255.3,
        distortion=(0.2624, -0.9531, -0.0054, 0.0026, 1.1633),
        readout_s=READOUT_S,
    ),
    "freiburg2": Camera(fx=520.9, fy=521.0, cx=325.1, cy=249.7, readout_s=READOUT_S),
    "freiburg3": Camera(fx=535.4, fy=539.2, cx=320.1, cy=247.6, readout_s=READOUT_S),
    "rgbd_bonn": Camera(
        fx=542.822841,
        fy=542.576870,
        cx=315.593520,
        cy=237.756098,
        distortion=(0.039903, -0.099343, -0.000730, -0.000144, 0),
        readout_s=READOUT_S,
    ),
}


def read_footage(folder: Path) -> Footage:
    """Each colour frame with the depth frame nearest in time."""
    times, images = _read_list(folder / "rgb.txt")
    has_depth = (folder / "depth.txt").exists()
    depth_times, depths = _read_list(folder / "depth.txt") if has_depth else (np.empty(0), [])
    partners = nearest_in_time(times, depth_times, DEPTH_TOLERANCE_S)
    if has_depth and (partners < 0).all():
        raise TiepointError(f"{folder / 'depth.txt'}: no time in it is near one in rgb.txt")
    shots = tuple(
        Shot(float(time), image, depths[partner] if partner >= 0 else None)
        for time, image, partner in zip(times, images, partners, strict=True)
    )
    names = f"{folder.name} {folder.resolve().name}".lower()
    camera = next((camera for word, camera in CAMERAS.items() if word in names), None)
    return Footage(folder, shots, camera, UNITS_PER_METRE if camera else None)


def read_unlisted_footage(folder: Path) -> Footage:
    """Folders `rgb` and `depth` with no lists: files are paired by name, and have no times."""
    images, depths = list_images(folder / "rgb"), {path.stem: path for path in list_images(folder / "depth")}
    if not any(image.stem in depths for image in images):
        raise TiepointError(
            f"{folder}: no names in rgb and depth agree; list their times in rgb.txt and depth.txt"
        )
    return Footage(
        folder, tuple(replace(shot, depth=depths.get(shot.image.stem)) for shot in untimed(images))
    )


def read_motion_masks(folder: Path) -> Iterator[tuple[float, np.ndarray]]:
    """Times and masks from `moving/TIME.png`, if it is there: 255 moving, 0 static, else unknown."""
    for path in list_images(folder / "moving") if (folder / "moving").is_dir() else []:
        try:
            stamp = float(path.stem)
        except ValueError:
            raise TiepointError(f"{path}: a mask must be named by its frame's time") from None
        yield float(to_seconds(np.array([stamp]))[0]), decode_image(path, cv2.IMREAD_GRAYSCALE)


def _read_list(path: Path) -> tuple[np.ndarray, list[Path]]:
    """Times and files in order of time. Bonn's lists name a few files that do not exist."""
    listed = []
    for line, fields in read_rows(path):
        if len(fields) < 2:
            raise TiepointError(f"{path}: line {line} needs a timestamp and a file name")
        listed.append(
            (to_number(fields[0], path, line), path.parent / " ".join(fields[1:]).replace("\\", "/"))
        )
    found = sorted({entry for entry in listed if entry[1].is_file()})
    if len(found) <= len(set(listed)) / 2:
        missing = next(file for _, file in listed if not file.is_file())
        raise TiepointError(f"{path}: half or more of its files are missing, such as {missing}")
    return to_seconds(np.array([time for time, _ in found])), [file for _, file in found]
