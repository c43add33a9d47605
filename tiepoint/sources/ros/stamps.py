"""The times of a bag's messages."""

from collections.abc import Callable, Iterator, Sequence
from functools import cached_property
from typing import Any

import numpy as np

from tiepoint.core.errors import TiepointError
from tiepoint.sources.ros import realsense
from tiepoint.sources.ros.bag import Bag
from tiepoint.sources.synchronise import GAP_S, Reach, synchronise

ONE_CLOCK_S = 0.5  # Streams of one clock reach the recorder with delays that differ by less than this.
_SAME_RECORD = Reach(1e-6, 1e-6)


class Stamps:
    """A message counts from its header's stamp where that is a clock, and otherwise from its recording.

    RealSense's sensors may each have a clock of their own, so its stamps count only where an IMU needs them,
    and all of `topics` agree.
    """

    def __init__(self, bag: Bag, topics: Sequence[str], has_imu: bool, note: Callable[[str], None]) -> None:
        self._bag = bag
        self._topics = topics
        self._has_imu = has_imu
        self._note = note

    def are_own(self, topic: str) -> bool:
        """Whether its times are those at which its messages were taken."""
        if realsense.stream_of(topic):
            return self._has_imu and self._share_a_clock
        stamps_s = [_header_s(message) for message in self._bag.first(topic)]
        return any(stamps_s) and (len(stamps_s) == 1 or len(set(stamps_s)) > 1)

    def messages(self, topic: str) -> Iterator[tuple[float, Any]]:
        """With rising times. What came twice or a little too late is dropped."""
        are_own = self.are_own(topic)
        last_s = -np.inf
        for recorded_s, own_s, message in self._with_both_times(topic, are_own):
            time_s = own_s if are_own else recorded_s
            if time_s < last_s - GAP_S:
                raise TiepointError(f"{self._bag.path}: the clock of {topic} jumps back at {last_s:.3f} s")
            if time_s < last_s:
                self._note(
                    f"{self._bag.path}: the clock of {topic} steps back; the late messages are left out"
                )
            if time_s > last_s:
                last_s = time_s
                yield time_s, message

    def _with_both_times(self, topic: str, are_own: bool) -> Iterator[tuple[float, float, Any]]:
        messages = self._bag.messages(topic)
        stamps = realsense.sensor_stamps(self._bag, topic) if are_own else None
        if stamps is None:
            return ((recorded_s, _header_s(message), message) for recorded_s, message in messages)
        paired: Iterator[tuple[float, Any]] = synchronise([messages, stamps], self._bag.path, _SAME_RECORD)
        return ((recorded_s, own_s, message) for recorded_s, (message, own_s) in paired if own_s is not None)

    @cached_property
    def _share_a_clock(self) -> bool:
        try:
            firsts = [next(self._with_both_times(topic, True)) for topic in self._topics]
        except (TiepointError, StopIteration):
            return False
        return np.ptp([own_s - recorded_s for recorded_s, own_s, _ in firsts]) < ONE_CLOCK_S


def _header_s(message: Any) -> float:
    return message.header.stamp.sec + message.header.stamp.nanosec / 1e9
