"""Folders `rgb` and `depth`, with or without the lists of TUM RGB-D and Bonn RGB-D Dynamic."""

from collections.abc import Callable
from dataclasses import replace
from pathlib import Path

import numpy as np

from tiepoint.core.camera import Camera
from tiepoint.core.errors import TiepointError
from tiepoint.io.calibration import Calibration
from tiepoint.io.images import DEPTH_SUFFIXES, list_images
from tiepoint.io.text import read_rows, to_number, to_seconds
from tiepoint.sources.image_files import ImageFiles, times_in_names
from tiepoint.sources.synchronise import DEPTH_REACH, synchronise

UNITS_PER_METRE = 5000.0

# The published fx, fy, cx, cy and distortion, by the word in a sequence folder's name.
LENSES = {
    "freiburg1": (517.3, 516.5, 318.6, 255.3, (0.2624, -0.9531, -0.0054, 0.0026, 1.1633)),
    "freiburg2": (520.9, 521.0, 325.1, 249.7, (0.2312, -0.7849, -0.0033, -0.0001, 0.9172)),
    "freiburg3": (535.4, 539.2, 320.1, 247.6, ()),
    "rgbd_bonn": (
        542.822841,
        542.57687,
        315.59352,
        237.756098,
        (0.039903, -0.099343, -0.00073, -0.000144, 0),
    ),
}


class _RgbdSequence(ImageFiles):
    def __init__(self, folder: Path) -> None:
        self._folder = folder
        self._is_listed = (folder / "rgb.txt").is_file()
        times_s, images = (
            _read_list(folder / "rgb.txt", self.note)
            if self._is_listed
            else (None, list_images(folder / "rgb"))
        )
        super().__init__(folder, images, times_s)
        names = f"{folder.name} {folder.resolve().name}".lower()
        self._lens = next((lens for word, lens in LENSES.items() if word in names), None)
        self.depth_scale = UNITS_PER_METRE if self._lens else None

    def calibration(self) -> Calibration | None:
        if self._lens is None:
            return None
        fx, fy, cx, cy, distortion = self._lens
        return Calibration(Camera(fx=fx, fy=fy, cx=cx, cy=cy, distortion=distortion, size=(640, 480)))

    def enable_depth(self) -> bool:
        if self._is_listed:
            if not (self._folder / "depth.txt").is_file():
                return False
            depths = self._nearest(*_read_list(self._folder / "depth.txt", self.note))
        elif (self._folder / "depth").is_dir():
            depths = self._unlisted(list_images(self._folder / "depth", DEPTH_SUFFIXES))
        else:
            return False
        self.frames = [replace(paths, depth=depth) for paths, depth in zip(self.frames, depths, strict=True)]
        return True

    def _unlisted(self, files: list[Path]) -> list[Path | None]:
        """By time where all names are times, else by name."""
        if self.is_timed and (times_s := times_in_names(files)):
            return self._nearest(times_s, files)
        by_name = {file.stem: file for file in files}
        depths = [by_name.get(paths.images[0].stem) for paths in self.frames]
        if not any(depths):
            raise TiepointError(
                f"{self._folder}: no names in rgb and depth agree; list their times in rgb.txt and depth.txt"
            )
        return depths

    def _nearest(self, times_s: list[float], files: list[Path]) -> list[Path | None]:
        colours = [(paths.time_s, paths.images[0]) for paths in self.frames]
        streams = [colours, list(zip(times_s, files, strict=True))]
        name = f"{self._folder}: rgb and depth"
        return [depth for _, (_, depth) in synchronise(streams, name, DEPTH_REACH)]


def recognise(folder: Path) -> ImageFiles | None:
    return _RgbdSequence(folder) if (folder / "rgb.txt").is_file() or (folder / "rgb").is_dir() else None


def _read_list(path: Path, note: Callable[[str], None]) -> tuple[list[float], list[Path]]:
    """Times and files in order of time. Bonn's lists name a few files that do not exist."""
    rows = read_rows(path)
    if len(rows) > 1 and len(rows[-1][1]) < 2:  # The recorder stopped in the middle of its last line.
        rows.pop()
    listed = set()
    stamps = []
    for line, fields in rows:
        stamp = to_number(fields[0], path, line)
        if len(fields) < 2 or not np.isfinite(stamp):
            raise TiepointError(f"{path}: line {line} needs a timestamp and a file name")
        stamps.append(stamp)
        listed.add((stamp, path.parent / " ".join(fields[1:]).replace("\\", "/")))
    if (steps_back := np.flatnonzero(np.diff(stamps) < 0)).size:
        note(f"{path}: line {rows[steps_back[0] + 1][0]}: the clock steps back; the files are sorted")
    found = sorted(entry for entry in listed if entry[1].is_file())
    if len(found) <= len(listed) / 2:
        missing = min(listed - set(found))[1]
        raise TiepointError(f"{path}: half or more of its files are missing, such as {missing}")
    return to_seconds(np.array([stamp for stamp, _ in found])).tolist(), [file for _, file in found]
