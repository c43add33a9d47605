"""Readers that alter another's captures: `fps`, `times` and `side_by_side`."""

from collections.abc import Callable
from pathlib import Path

import numpy as np

from tiepoint.core.camera import Camera
from tiepoint.core.errors import TiepointError
from tiepoint.io.calibration import Calibration
from tiepoint.io.times import read_times
from tiepoint.sources.reader import STEREO, Capture, Captures, Reader

_KEPT = (
    "name",
    "view_names",
    "origins",
    "camera_height_m",
    "is_live",
    "is_timed",
    "stored_size",
    "is_still",
    "count",
)


class _Altered(Reader):
    def __init__(self, reader: Reader) -> None:
        self._reader = reader
        for attribute in _KEPT:
            setattr(self, attribute, getattr(reader, attribute))

    def calibration(self) -> Calibration | None:
        return self._reader.calibration()

    def close(self) -> None:
        self._reader.close()


class Retimed(_Altered):
    """At a stated rate, or at the times in a file."""

    def __init__(self, reader: Reader, fps: float | None, times: Path | None = None) -> None:
        super().__init__(reader)
        self._fps = fps or 1.0
        self._file = times
        self._times_s = read_times(times) if times else None
        if self._times_s is not None and reader.count:
            # A layout's own list may go on past its images. Any other must not leave the pairing to a guess.
            surplus = len(self._times_s) - reader.count
            if surplus < 0 or (surplus and not reader.is_timed):
                raise TiepointError(f"{times}: has {len(self._times_s)} times for {reader.count} frames")
        self.is_timed = True

    def read(self, start: int) -> Captures:
        for index, capture in enumerate(self._reader.read(start), start):
            if self._times_s is None:
                yield capture._replace(time_s=index / self._fps)
            elif index < len(self._times_s):
                yield capture._replace(time_s=float(self._times_s[index]))
            else:
                raise TiepointError(f"{self._file}: has {index} times, but {self.name} has more frames")

    def enable_depth(self) -> bool:
        has_depth = self._reader.enable_depth()
        self.depth_scale = self._reader.depth_scale
        return has_depth

    def registered(self, depth_m: np.ndarray, camera: Callable[[], Camera | None]) -> np.ndarray:
        return self._reader.registered(depth_m, camera)


class SideBySide(_Altered):
    """Each image's left half is the left view."""

    def __init__(self, reader: Reader) -> None:
        if len(reader.view_names) != 1:
            raise TiepointError(f"{reader.name}: has two views already, so `side_by_side` does not apply")
        super().__init__(reader)
        self.view_names = STEREO
        self.origins = (reader.origins or ("",)) * 2

    def read(self, start: int) -> Captures:
        captures = self._reader.read(start)
        try:
            yield from map(self._split, captures)
        finally:
            captures.close()

    def first(self, start: int) -> Capture | None:
        capture = self._reader.first(start)
        return capture and self._split(capture)

    def _split(self, capture: Capture) -> Capture:
        image = np.asarray(capture.images[0])
        if image.shape[1] % 2:
            raise TiepointError(f"{self.name}: is {image.shape[1]} pixels wide, which two views cannot share")
        return capture._replace(images=np.hsplit(image, 2))
