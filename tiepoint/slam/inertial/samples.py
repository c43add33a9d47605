"""An IMU's samples on the camera's clock, and the links that they give."""

import numpy as np

from tiepoint.core.camera import Imu
from tiepoint.core.poses import adjoint, from_vector, to_vector
from tiepoint.slam.inertial.preintegration import preintegrate

# Data sheets and Allan variances are of an IMU at rest. Vibration swamps the accelerometer's figure.
VIBRATION_GAIN = 8.0
LONGEST_GAP_S = 0.06  # Without a sample.
LONGEST_LINK_S = 10.0
KEPT_S = 20.0


class ImuSamples:
    """`offset_s` is the IMU's clock less the camera's, as far as it is known."""

    def __init__(self, imu: Imu, view_from_left: np.ndarray, history: bool) -> None:
        # The round trip makes the rotation of a file with few digits orthonormal.
        self.camera_from_imu = view_from_left @ from_vector(to_vector(np.array(imu.camera_from_imu)))
        self.by_step = -adjoint(np.linalg.inv(self.camera_from_imu))
        self.noises = np.array([imu.gyro_noise, imu.accel_noise, imu.gyro_walk, imu.accel_walk])
        self.noises[1] *= VIBRATION_GAIN
        self._stated = self.noises.copy()
        self.offset_s = imu.time_offset_s
        self._history = history
        self._columns = np.empty((7, 0))
        self._count = 0

    def __len__(self) -> int:
        return self._count

    def loosen(self, gain: float) -> None:
        """Take the noise for `gain` times what was stated."""
        self.noises = self._stated * [gain, gain, 1, 1]

    def add(self, samples: np.ndarray) -> None:
        """Rows that are not finite, or not later than all before them, are left out."""
        samples = samples[np.isfinite(samples).all(axis=1)]
        newest_s = self._columns[0, self._count - 1] if self._count else -np.inf
        samples = samples[samples[:, 0] > np.maximum.accumulate(np.append(newest_s, samples[:, 0]))[:-1]]
        if self._count + len(samples) > self._columns.shape[1]:
            kept = self._columns[:, : self._count]
            kept = kept if self._history else kept[:, kept[0] > newest_s - KEPT_S]
            self._count = kept.shape[1]
            self._columns = np.pad(kept, ((0, 0), (0, self._count + len(samples))))
        self._columns[:, self._count : self._count + len(samples)] = samples.T
        self._count += len(samples)

    def between(self, start_s: float, stop_s: float) -> np.ndarray:
        """(7, N): the samples between two of the camera's times, with one more on each side."""
        own = self._columns[:, : self._count]
        first, last = np.searchsorted(own[0], [start_s + self.offset_s, stop_s + self.offset_s])
        chosen = own[:, max(first - 1, 0) : last + 1].copy()
        chosen[0] -= self.offset_s
        return chosen

    def link(self, start_s: float, stop_s: float, bias: np.ndarray) -> np.ndarray | None:
        """None where samples are missing, or the span is empty or too long to tell anything."""
        if not 1e-4 < stop_s - start_s <= LONGEST_LINK_S:
            return None
        times_s, *readings = self.between(start_s, stop_s)
        knots_s = np.concatenate([[start_s], times_s[(times_s > start_s) & (times_s < stop_s)], [stop_s]])
        spans_s = np.diff(knots_s)
        # An IMU whose clock is ahead has not sent its last samples yet, and the newest stands in for them.
        if not len(times_s) or np.diff(times_s, prepend=start_s).max() > LONGEST_GAP_S:
            return None
        if stop_s - times_s[-1] > LONGEST_GAP_S + max(self.offset_s, 0):
            return None
        means = np.column_stack([np.interp(knots_s[1:] - spans_s / 2, times_s, each) for each in readings])
        return preintegrate(spans_s, means, np.array(bias), self.noises)
