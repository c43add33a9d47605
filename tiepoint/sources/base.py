"""What every source of frames offers."""

from collections.abc import Collection, Iterator
from contextlib import closing, suppress
from functools import cached_property
from itertools import islice, takewhile
from pathlib import Path
from typing import Annotated, TypedDict

import numpy as np

from tiepoint.core.camera import Camera, Imu
from tiepoint.core.errors import TiepointError
from tiepoint.core.frame import Frame
from tiepoint.core.options import Flag
from tiepoint.core.pixels import Size, size_of
from tiepoint.io.calibration import Calibration, read_calibration
from tiepoint.io.times import read_times
from tiepoint.runtime.threads import prefetch
from tiepoint.sources import altered, depth
from tiepoint.sources.capture import STEREO, Capture, Captures, Read, check_sizes
from tiepoint.sources.inertial import ImuRecording, SamplesByFrame, check_samples, imu_beside
from tiepoint.sources.span import Span
from tiepoint.sources.stated import Calibrations

MOST_NOTES = 20  # A live camera may misbehave for months.


class SourceOptions(TypedDict, total=False):
    """How to read a source. Every command that takes one passes these to `open_source`."""

    frames: Annotated[str | None, Flag("Frames from A up to but not including B.", "A:B")]
    fps: Annotated[float | None, Flag("The rate of frames that have no times.")]
    times: Annotated[str | Path | None, Flag("A file with each frame's time, one on a line.")]
    topics: Annotated[str | None, Flag("A bag's image, depth and IMU topics.", "A,B")]
    side_by_side: Annotated[bool, Flag("Each frame holds both views.")]


def add_note(notes: list[str], line: str) -> None:
    if line not in notes and len(notes) < MOST_NOTES:
        notes.append(line)


class Source:
    """Frames in order, with their calibration. It holds no ground truth.

    A live source yields its frames once. A recording starts again each time that it is iterated.
    Each kind of input is a subclass that has `read`, and `open_source` applies the user's options to it.
    """

    name: str
    """For messages. It holds no password."""
    paths: tuple[Path, ...] = ()
    """The files and folders that it was opened from."""
    camera_height_m: float | None = None
    """Over the road, where a recognised layout states it."""
    view_names: tuple[str, ...] = ("",)
    """A name for each of a frame's images."""
    has_depth: bool = False
    is_live: bool = False
    is_timed: bool = True
    """False where the rate is unknown, and times only count frames at a nominal rate."""
    is_still: bool = False
    """Whether it is one instant's photos."""
    start: int = 0
    """The first frame's index."""
    count: int | None = None
    """How many frames it yields, where that is known without decoding them."""
    expected_count: int | None = None
    """`count`, or else a guess that is good enough to show progress."""

    # What a kind of input tells.

    length: int | None = None
    """Of the whole input. Where this is known, `read` can start anywhere at no cost."""
    stated_length: int | None = None
    """What a video's header says, which may be wrong."""
    origins: tuple[str, ...] = ()
    """Each view's folder, file or topic, by which its camera is found in a calibration of several."""
    calibration_files: tuple[Path, ...] = ()
    depth_scale: float | None = None
    """Of depth stored as integers, where the format states it."""
    stored_size: Size | None = None
    """Of images that are stretched to square pixels as they are read."""
    keeps_16_bits: bool = False

    def read(self, start: int) -> Captures:
        """As stored, from number `start` on. Raises `TiepointError` on reaching what cannot be read."""
        raise NotImplementedError

    def calibration(self) -> Calibration | None:
        """The input's own."""
        return read_calibration(self.calibration_files, self.origins) if self.calibration_files else None

    def enable_depth(self) -> bool:
        """Make `read` yield depth too. False if there is none that can be registered to the first view."""
        return False

    def registered(self, depth_m: np.ndarray) -> np.ndarray:
        """Stored depth as the first view would see it."""
        return depth_m

    def find_imu(self) -> ImuRecording | None:
        return imu_beside(self.paths[0]) if self.paths else None

    def close(self) -> None:
        """End a live source's iteration and free its cameras. Any thread may call it."""

    # The user's options, which `open_source` applies in this order.

    _stop: int | None = None
    _calibrations: Calibrations | None = None
    _imu: tuple[ImuRecording, Imu] | None = None
    _is_at_a_rate = False

    @cached_property
    def captures(self) -> Read:
        """`read`, with the options applied."""
        return self.read if self.keeps_16_bits else altered.in_eight_bits(self.read, self.length)

    def retime(self, fps: float | None, times: Path | None = None) -> None:
        if times:
            times_s = read_times(times)
            # A layout's own list may go on past its images. Any other must not leave the pairing to a guess.
            surplus = len(times_s) - (self.length or len(times_s))
            if surplus < 0 or (surplus and not self.is_timed):
                raise TiepointError(f"{times}: has {len(times_s)} times for {self.length} frames")
            self.captures = altered.at_times(self.captures, times_s, times, self.name)
        elif fps:
            self.captures = altered.at_rate(self.captures, fps)
            self._is_at_a_rate = True
        self.is_timed = self.is_timed or bool(times or fps)

    def split_side_by_side(self) -> None:
        if len(self.view_names) != 1:
            raise TiepointError(f"{self.name}: has two views already, so `side_by_side` does not apply")
        self.captures = altered.in_halves(self.captures, self.name)
        self.view_names = STEREO
        self.origins = (self.origins or ("",)) * 2

    def select(self, span: Span, camera: str | Path | Camera | None) -> None:
        self.start, self._stop = span
        self.count, stated = (
            None if length is None else len(range(length)[slice(*span)])
            for length in (self.length, self.stated_length)
        )
        self.expected_count = self.count or stated or None
        if self.count == 0:
            raise TiepointError(f"{self.name}: has no frame {self.start}")
        self._calibrations = Calibrations(camera, self.paths, self.origins, self.calibration)

    def use_imu(self) -> None:
        """One that is there but cannot be used is named in `notes`, and the frames come without it."""
        try:
            if self._calibrations and (recording := self.find_imu()):
                if self._is_at_a_rate or not self.is_timed:
                    raise TiepointError(
                        f"{recording.name}: the frames have no times on its clock; give `times`"
                    )
                imu = self._calibrations.imu(recording)
                first_s = self._first(self.start).time_s
                last_s = np.inf
                with suppress(TiepointError):  # A recorder that was killed leaves its last frame damaged.
                    last_s = self._first(self.start + self.count - 1).time_s if self.count else last_s
                check_samples(recording, first_s + imu.time_offset_s, last_s + imu.time_offset_s)
                self._imu = recording, imu
        except (TiepointError, OSError) as error:
            self.note(f"the IMU is not used: {error}")

    def use_depth(self, scale: float | None) -> None:
        self.has_depth = self.enable_depth()
        if self.has_depth and self._calibrations:
            scale = scale or self._calibrations.depth_scale(self.depth_scale)
            samples = depth.sample(self.read, self.length, self.start, self.name)
            if not scale and samples.values.dtype.kind != "f":
                self.require_camera()  # Where both are missing, this says what file to add.
            self.depth_scale = depth.find_scale(samples, scale, self.note)

    # What every source offers.

    @cached_property
    def notes(self) -> list[str]:
        """What is amiss but ends no run, one line each. It may grow as the frames are read."""
        return []

    def note(self, line: str) -> None:
        add_note(self.notes, line)

    @cached_property
    def camera(self) -> Camera | None:
        """At the size of the frames. A stereo source's has `right`. One that is unusable raises when read."""
        calibration = self._calibrations.best if self._calibrations else None
        if calibration is None:
            return None
        right = calibration.camera.right if len(self.view_names) == 2 else None
        imu = self._imu[1] if self._imu else calibration.camera.imu
        camera = calibration.camera.model_copy(update={"right": right, "imu": imu})
        size = size_of(next(image for image in self._first(self.start).images if image is not None))
        stored = self.stored_size
        if stored and stored[1] == size[1] and camera.suits_better(stored, size):
            camera = camera.fitted(stored, self.name).resized(stored, size)
        return camera.fitted(size, self.name)

    def require_camera(self) -> Camera:
        if self.camera is None:
            raise TiepointError(
                f"{self.name}: its intrinsics are unknown; add a camera.yaml or give `camera`"
            )
        return self.camera

    def __iter__(self) -> Iterator[Frame]:
        """Raises `TiepointError` at the first frame that cannot be read, or if there is none."""
        return self._frames() if self.is_live else prefetch(self._frames())

    def frames_at(self, indices: Collection[int]) -> Iterator[Frame]:
        """Some frames of a recording, in rising order."""
        if self.length and self.count:
            wanted = sorted(set(indices) & set(range(self.start, self.start + self.count)))
            return (self._frame(index, self._first(index)) for index in wanted)
        last = max(indices, default=-1)
        return (frame for frame in takewhile(lambda f: f.index <= last, self) if frame.index in indices)

    def _frames(self) -> Iterator[Frame]:
        imu_until = self._imu and SamplesByFrame(self._imu[0], self._imu[1].time_offset_s, self.note)
        index = None
        try:
            with closing(self.captures(self.start)) as captures:
                most = None if self._stop is None else self._stop - self.start
                for index, capture in enumerate(islice(captures, most), self.start):
                    yield self._frame(index, capture, imu_until(capture.time_s) if imu_until else None)
        finally:
            if self.is_live:
                self.close()
        if index is None and not self.is_live:
            raise TiepointError(f"{self.name}: has no frame {self.start}")

    def _first(self, start: int) -> Capture:
        """That capture where it can be reached at no cost, and otherwise an early one."""
        for capture in self.captures(start if self.length else 0):
            return capture
        raise TiepointError(f"{self.name}: has no frame {start}")

    def _frame(self, index: int, capture: Capture, imu: np.ndarray | None = None) -> Frame:
        depth_m = None
        if capture.depth is not None:
            depth_m = self.registered(depth.in_metres(capture.depth, self.depth_scale or 1))
        is_pair = self.view_names == STEREO
        check_sizes([*capture.images[: 1 + is_pair], depth_m], capture.files, self.name)
        file = capture.files[0] if capture.files else None
        return Frame(
            capture.time_s,
            list(capture.images),
            depth_m,
            imu=imu,
            index=index,
            name=file.name if file else None,
            camera=self._calibrations.of_pair(file) if self._calibrations and file and is_pair else None,
            faults=capture.faults,
            taken_at=capture.taken_at,
        )
