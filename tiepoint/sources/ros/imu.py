"""A bag's `Imu` messages."""

import re
from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np

from tiepoint.core.errors import TiepointError
from tiepoint.io.calibration.values import Values
from tiepoint.sources.inertial import SILENCE_S, ImuRecording
from tiepoint.sources.ros.geometry import Geometry
from tiepoint.sources.ros.stamps import Stamps

ABSENT = -1  # A covariance that starts with this marks a quantity that the sensor does not measure.


def open_imu(
    path: object, topics: Sequence[str], camera: str, geometry: Geometry, stamps: Stamps
) -> ImuRecording:
    """`topics` are those that may be the IMU's. Raises where they leave it open which is."""
    gyro, accel = _choose(path, topics, geometry)
    name = f"{path}: {' and '.join(dict.fromkeys([gyro, accel]))}"
    if not all(map(stamps.are_own, (camera, gyro, accel))):
        raise TiepointError(f"{name}: it and {camera} are not stamped by one clock")

    def samples() -> Iterator[np.ndarray]:
        if gyro != accel:
            return _united(stamps.messages(gyro), stamps.messages(accel), name)
        return _finite([time_s, *_rate(each, name), *_force(each)] for time_s, each in stamps.messages(gyro))

    def calibration() -> Values:
        # One frame for both, such as base_link, is a name that nobody chose and no measurement.
        is_placed = geometry.frame_of(camera) != geometry.frame_of(gyro)
        pose = geometry.transform(camera, gyro) if is_placed else None
        return {} if pose is None else {"camera_from_imu": pose.tolist()}

    return ImuRecording(name, samples, calibration)


def _choose(path: object, topics: Sequence[str], geometry: Geometry) -> tuple[str, str]:
    """The topics of the rates of turn and of the accelerations, which RealSense publishes apart."""
    gyros, accels = (
        [t for t in topics if re.search(rf"/{word}(_\d+)?/", t.lower())] for word in ("gyro", "accel")
    )
    whole = [topic for topic in topics if topic not in gyros + accels]
    if whole and (len(whole) == 1 or len(set(map(geometry.frame_of, whole))) == 1):
        topic = min(whole, key=lambda topic: "raw" not in topic)  # A filter republishes its input.
        return topic, topic
    if not whole and len(gyros) == len(accels) == 1:
        return gyros[0], accels[0]
    if not whole and not (gyros and accels):
        raise TiepointError(f"{path}: {topics[0]} is half of an IMU; record both gyro and accel")
    raise TiepointError(f"{path}: has several IMUs; name one with `topics`, from {', '.join(topics)}")


def _united(
    rates: Iterator[tuple[float, Any]], forces: Iterator[tuple[float, Any]], name: str
) -> Iterator[np.ndarray]:
    """At the gyroscope's times, with the acceleration interpolated between its own samples."""
    readings = _finite([time_s, *_force(message)] for time_s, message in forces)
    before = after = next(readings, None)
    for row in _finite([time_s, *_rate(message, name)] for time_s, message in rates):
        while after is not None and (after[0] < row[0] or after is before):
            before, after = after, next(readings, None)
        if before is None or after is None:
            return
        if before[0] <= row[0] and after[0] - before[0] < SILENCE_S:
            share = (row[0] - before[0]) / (after[0] - before[0])
            yield np.concatenate([row, before[1:] + share * (after[1:] - before[1:])])


def _finite(rows: Iterator[list[float]]) -> Iterator[np.ndarray]:
    return (row for row in map(np.array, rows) if np.isfinite(row).all())


def _rate(message: Any, name: str) -> tuple[float, float, float]:
    if message.angular_velocity_covariance[0] == ABSENT:
        raise TiepointError(f"{name}: measures no rate of turn")
    return message.angular_velocity.x, message.angular_velocity.y, message.angular_velocity.z


def _force(message: Any) -> tuple[float, float, float]:
    return message.linear_acceleration.x, message.linear_acceleration.y, message.linear_acceleration.z
