"""The `Source` over any reader: the choice of frames, their times, the calibration and the depth's unit."""

from collections.abc import Collection, Iterator
from contextlib import closing
from dataclasses import dataclass
from functools import cached_property
from itertools import islice
from pathlib import Path

import numpy as np

from tiepoint.core.camera import Camera
from tiepoint.core.errors import TiepointError
from tiepoint.core.frame import Frame
from tiepoint.core.pixels import Size, size_of
from tiepoint.io.calibration import Calibration, calibration_beside, read_calibration
from tiepoint.runtime.threads import prefetch
from tiepoint.sources import depth
from tiepoint.sources.base import Source
from tiepoint.sources.reader import STEREO, Capture, Reader
from tiepoint.sources.span import Span


@dataclass(frozen=True)
class Given:
    """What the user states, which outranks what the input does."""

    camera: str | Path | Camera | None = None
    depth_scale: float | None = None


class ReaderSource(Source):
    def __init__(
        self, reader: Reader, paths: tuple[Path, ...], span: Span, given: Given, reads_depth: bool
    ) -> None:
        self._reader = reader
        self.name = reader.name
        self.paths = paths
        self.view_names = reader.view_names
        self.camera_height_m = reader.camera_height_m
        self.is_live = reader.is_live
        self.is_timed = reader.is_timed
        self.is_still = reader.is_still
        self.start, self._stop = span
        self.count = None if reader.count is None else len(range(reader.count)[slice(*span)])
        if self.count == 0:
            raise TiepointError(f"{self.name}: has no frame {self.start}")
        self._given = self._read_given(given.camera)
        self._given_scale = given.depth_scale
        self._file_in_folder = next(
            (p / "camera.yaml" for p in paths[:1] if (p / "camera.yaml").is_file()), None
        )
        self.has_depth = reads_depth and reader.enable_depth()
        self._depth_scale = self._find_depth_scale() if self.has_depth else 1.0

    @cached_property
    def camera(self) -> Camera | None:  # type: ignore[override]
        calibration = self._given or self._found
        if calibration is None:
            return None
        camera = calibration.camera
        if len(self.view_names) != 2:
            camera = camera.model_copy(update={"right": None})
        size = self._first_size()
        stored = self._reader.stored_size
        if stored and stored[1] == size[1] and camera.suits_better(stored, size):
            camera = camera.fitted(stored, self.name).resized(stored, size)
        return camera.fitted(size, self.name)

    def __iter__(self) -> Iterator[Frame]:
        return self._frames() if self.is_live else prefetch(self._frames())

    def frames_at(self, indices: Collection[int]) -> Iterator[Frame]:
        if self.count is None:
            return super().frames_at(indices)
        wanted = sorted(set(indices) & set(range(self.start, self.start + self.count)))
        return (self._frame(index, next(self._reader.read(index))) for index in wanted)

    def close(self) -> None:
        self._reader.close()

    def _frames(self) -> Iterator[Frame]:
        index = None
        with closing(self._reader.read(self.start)) as captures:
            most = None if self._stop is None else self._stop - self.start
            for index, capture in enumerate(islice(captures, most), self.start):
                yield self._frame(index, capture)
        if index is None and not self.is_live:
            raise TiepointError(f"{self.name}: has no frame {self.start}")

    def _frame(self, index: int, capture: Capture) -> Frame:
        depth_m = None
        if capture.depth is not None:
            depth_m = depth.in_metres(capture.depth, self._depth_scale)
            depth_m = self._reader.registered(depth_m, lambda: self.camera)
        is_pair = self.view_names == STEREO
        self._check_sizes([*capture.images[: 1 + is_pair], depth_m], capture)
        file = capture.files[0] if capture.files else None
        beside = (
            calibration_beside(file)
            if file and is_pair and not (self._given or self._file_in_folder)
            else None
        )
        return Frame(
            capture.time_s,
            list(capture.images),
            depth_m,
            index=index,
            name=file.name if file else None,
            camera=beside.camera if beside else None,
        )

    def _check_sizes(self, arrays: list[np.ndarray | None], capture: Capture) -> None:
        """A pair's views, and depth, must be of one size."""
        sizes = ["{}x{}".format(*size_of(array)) for array in arrays if array is not None]
        if len(set(sizes)) > 1:
            names = ["the first view", *[f"{self.name}: its second view or depth"] * 2]
            if len(capture.files) == len(sizes):
                names = [str(file) for file in capture.files]
            other = next(number for number, size in enumerate(sizes) if size != sizes[0])
            raise TiepointError(f"{names[other]}: is {sizes[other]}, but {names[0]} is {sizes[0]}")

    def _first_size(self) -> Size:
        capture = self._reader.first(self.start)
        if capture is None:
            raise TiepointError(f"{self.name}: has no frame {self.start}")
        return size_of(next(image for image in capture.images if image is not None))

    def _read_given(self, camera: str | Path | Camera | None) -> Calibration | None:
        if camera is None or isinstance(camera, Camera):
            return Calibration(camera) if camera else None
        return read_calibration(camera, self._reader.origins)

    @cached_property
    def _found(self) -> Calibration | None:
        """A `camera.yaml` in the folder, or else the input's own calibration."""
        if self._file_in_folder:
            return read_calibration(self._file_in_folder, self._reader.origins)
        return self._reader.calibration()

    def _find_depth_scale(self) -> float:
        stated = self._given_scale or (self._given and self._given.depth_scale)
        if not stated and not (self._given and self._reader.depth_scale):
            stated = self._found and self._found.depth_scale
        samples = depth.sample(self._reader, self.start)
        scale = stated or self._reader.depth_scale
        if not scale and samples.values.dtype.kind != "f":
            self.require_camera()  # Where both are missing, this says what file to add.
        return depth.find_scale(samples, scale)
