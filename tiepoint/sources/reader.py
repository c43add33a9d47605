"""What each kind of input must tell. `ReaderSource` does all that the kinds have in common."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Generator, Sequence
from pathlib import Path
from typing import NamedTuple

import numpy as np

from tiepoint.core.camera import Camera
from tiepoint.core.pixels import Size
from tiepoint.io.calibration import Calibration, read_calibration

STEREO = ("left", "right")


class Capture(NamedTuple):
    """One instant as it is stored. `depth` is in its own unit, and `files` are the images', then depth's."""

    time_s: float
    images: Sequence[np.ndarray | None]
    depth: np.ndarray | None = None
    files: Sequence[Path] = ()


Captures = Generator[Capture, None, None]


class Reader(ABC):
    """The attributes that `Source` also has mean the same here, for the whole input."""

    name: str
    view_names: tuple[str, ...] = ("",)
    origins: tuple[str, ...] = ()
    """Each view's folder, file or topic, by which its camera is found in a calibration of several."""
    calibration_files: tuple[Path, ...] = ()
    depth_scale: float | None = None
    """Of depth stored as integers, where the format states it."""
    camera_height_m: float | None = None
    stored_size: Size | None = None
    """Of images that are stretched to square pixels as they are read."""
    is_live: bool = False
    is_timed: bool = True
    is_still: bool = False
    count: int | None = None
    """Where this is known, `read` can start anywhere at no cost."""

    @abstractmethod
    def read(self, start: int) -> Captures:
        """From number `start` on. Raises `TiepointError` on reaching what cannot be read."""

    def first(self, start: int) -> Capture | None:
        """An early capture, to show the images' size."""
        return next(self.read(start if self.count else 0), None)

    def calibration(self) -> Calibration | None:
        """The input's own."""
        return read_calibration(self.calibration_files, self.origins) if self.calibration_files else None

    def enable_depth(self) -> bool:
        """Make `read` yield depth too. False if there is none that can be registered to the first view."""
        return False

    def registered(self, depth_m: np.ndarray, camera: Callable[[], Camera | None]) -> np.ndarray:
        """Stored depth as the first view would see it, whose calibration `camera` gives."""
        return depth_m

    def close(self) -> None:  # noqa: B027
        """End a live `read`, from any thread."""
