"""An IMU's samples: whether they can be used, and which of them belong to each frame."""

from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass
from functools import cache, partial
from itertools import dropwhile, takewhile
from pathlib import Path

import numpy as np

from tiepoint.core.errors import TiepointError
from tiepoint.io.calibration.values import Values
from tiepoint.io.imu import read_imu_samples

FILES = ("imu.csv", "imu.txt")
CHECKED_S = 30.0  # How much of a recording is looked at before the run.
LEAD_S = 0.05  # The first frame's samples reach back so far, which lets a filter interpolate at its time.
SILENCE_S = 0.2
SLOWEST_HZ = 30.0  # Fewer samples miss too much of the motion to be integrated.
GRAVITY_M_S2 = (5.0, 25.0)  # The median force on anything that carries a camera. In g it is 1, in ft/s² 32.
FASTEST_RAD_S = 10.0  # No camera turns faster than this for a tenth of the time.


@dataclass(frozen=True)
class ImuRecording:
    """An IMU that an input holds."""

    name: object
    samples: Callable[[], Iterable[np.ndarray]]
    """Rows (7,) in order of time. It may raise `TiepointError` at any of them."""
    calibration: Callable[[], Values] = dict
    """What the input says of it, in the keys of `Imu`."""


def imu_beside(folder: Path) -> ImuRecording | None:
    """The `imu.csv` or `imu.txt` among a folder's frames."""
    file = next((folder / name for name in FILES if (folder / name).is_file()), None)
    return ImuRecording(file, cache(partial(read_imu_samples, file))) if file else None


def check_samples(imu: ImuRecording, first_s: float, last_s: float) -> None:
    """Raise unless it has samples among the first frames, in rad/s and m/s². The times are on its clock."""
    until_s = min(last_s, first_s + CHECKED_S) + LEAD_S
    since_first = dropwhile(lambda row: row[0] < first_s - LEAD_S, imu.samples())
    rows = np.array(list(takewhile(lambda row: row[0] <= until_s, since_first)))
    if not len(rows):
        start_s = next(iter(imu.samples()), [np.nan])[0]
        raise TiepointError(
            f"{imu.name}: has no samples in the frames' time: they start at {first_s:.2f} s,"
            f" and it starts at {start_s:.2f} s"
        )
    if len(rows) > 1 and (rate_hz := 1 / np.median(np.diff(rows[:, 0]))) < SLOWEST_HZ:
        raise TiepointError(f"{imu.name}: has {rate_hz:.3g} samples a second, and {SLOWEST_HZ:g} are needed")
    force = np.median(np.linalg.norm(rows[:, 4:], axis=1))
    if not GRAVITY_M_S2[0] < force < GRAVITY_M_S2[1]:
        raise TiepointError(
            f"{imu.name}: its acceleration is about {force:.3g}, where gravity alone gives 9.81;"
            " it must be in m/s², with gravity, and follow the rates of turn"
        )
    rates = np.linalg.norm(rows[:, 1:4], axis=1)
    if (rate := np.percentile(rates, 90)) > FASTEST_RAD_S:
        raise TiepointError(f"{imu.name}: its rate of turn reaches {rate:.3g}; it must be in rad/s, not °/s")


class SamplesByFrame:
    """Hands out each sample once. Damage and silence are noted, and the frames go on without samples."""

    def __init__(self, imu: ImuRecording, offset_s: float, note: Callable[[str], None]) -> None:
        self._name = imu.name
        self._offset_s = offset_s
        self._note = note
        self._rows = self._until_damaged(imu)
        self._next = next(self._rows, None)
        self._heard_s: float | None = None
        self._was_silent = False

    def __call__(self, frame_time_s: float) -> np.ndarray:
        """Those since the frame before, (N, 7)."""
        until_s = frame_time_s + self._offset_s
        if self._heard_s is None:
            self._heard_s = until_s - LEAD_S
        rows = []
        while self._next is not None and self._next[0] <= until_s:
            if self._next[0] > self._heard_s:
                self._check_silence(self._heard_s, self._next[0])
                self._heard_s = self._next[0]
                rows.append(self._next)
            self._next = next(self._rows, None)
        self._check_silence(self._heard_s, until_s)
        return np.reshape(rows, (-1, 7))

    def _check_silence(self, since_s: float, until_s: float) -> None:
        if until_s - since_s > SILENCE_S and not self._was_silent:
            self._was_silent = True
            self._note(f"{self._name}: the IMU's samples stop or pause, first at {since_s:.2f} s")

    def _until_damaged(self, imu: ImuRecording) -> Iterator[np.ndarray]:
        try:
            yield from imu.samples()
        except TiepointError as error:
            self._note(f"{error}; the IMU is not used from there on")
