"""A bag's cameras and depth as captures."""

import re
from collections.abc import Callable, Iterator
from functools import cached_property
from itertools import islice
from pathlib import Path
from typing import Any

import numpy as np

from tiepoint.core.errors import TiepointError
from tiepoint.core.pixels import Size, size_of
from tiepoint.io.calibration import Calibration
from tiepoint.sources.base import Source
from tiepoint.sources.capture import STEREO, Capture, Captures
from tiepoint.sources.ros.bag import Bag
from tiepoint.sources.ros.geometry import Geometry, is_realsense
from tiepoint.sources.ros.images import to_depth, to_image
from tiepoint.sources.ros.topics import choose_topics
from tiepoint.sources.synchronise import DEPTH_REACH, GAP_S, STEREO_REACH, synchronise

MILLIMETRES = 1000.0  # ROS's unit for 16-bit depth.


class BagReader(Source):
    def __init__(self, path: Path, topics: str | None, is_rig: bool) -> None:
        self._bag = Bag(path)
        self._geometry = Geometry(self._bag)
        self._cameras, self._depths = choose_topics(self._bag, topics, is_rig)
        self._are_named = bool(topics)
        self._is_rig = is_rig
        self._depth: str | None = None
        self._colour_from_depth: np.ndarray | None = None
        self._register: Callable[[np.ndarray], np.ndarray] | None = None
        self.name = str(path)
        self.origins = tuple(self._cameras)
        self.view_names = self.origins if is_rig else STEREO if len(self._cameras) == 2 else ("",)

    def read(self, start: int) -> Captures:
        name = f"{self.name}: {' and '.join(self._cameras)}"
        streams = [self._stamped(topic) for topic in self._cameras]
        instants: Iterator[tuple[float, Any]] = synchronise(
            streams, name, None if self._is_rig else STEREO_REACH
        )
        if not self._is_rig:
            instants = (each for each in instants if all(message is not None for message in each[1]))
        streams = [instants, *([self._stamped(self._depth)] if self._depth else [])]
        paired = synchronise(streams, f"{name} and {self._depth}", DEPTH_REACH)
        for time_s, (messages, *depth) in islice(paired, start, None):
            images = [
                each and to_image(each, f"{self.name}: {topic}")
                for topic, each in zip(self._cameras, messages or (), strict=True)
            ]
            stored = to_depth(depth[0], f"{self.name}: {self._depth}") if any(depth) else None
            yield Capture(time_s, images, stored)

    def calibration(self) -> Calibration | None:
        camera = self._geometry.camera(*self._cameras[: 1 if self._is_rig else 2])
        return Calibration(camera) if camera else None

    def enable_depth(self) -> bool:
        """Depth that is registered already, or else one sensor's whose lens and place the bag states."""
        usable = [topic for topic in self._depths if self._is_registered(topic)]
        if not usable:
            poses = {topic: self._sensor_pose(topic) for topic in self._depths}
            usable = [topic for topic, pose in poses.items() if pose is not None]
            self._colour_from_depth = poses[usable[0]] if usable else None
        if len(usable) > 1:
            raise TiepointError(f"{self.name}: has depth in {', '.join(usable)}; choose with `topics`")
        if not usable and self._are_named and self._depths:
            raise TiepointError(
                f"{self.name}: {self._depths[0]} is not registered to {self._cameras[0]}, and the bag lacks"
                " the CameraInfo and static transforms that would register it"
            )
        self._depth = next(iter(usable), None)
        self.depth_scale = self._depth_scale()
        return bool(usable)

    def registered(self, depth_m: np.ndarray) -> np.ndarray:
        if self._colour_from_depth is None or self._depth is None:
            return depth_m
        if size_of(depth_m) != self._depth_size:
            raise TiepointError(f"{self.name}: {self._depth} changes size")
        if self._register is None:
            from tiepoint.sources.ros.registration import DepthRegistration  # It loads numba.

            sensor = self._geometry.camera(self._depth)
            colour = self.camera
            assert sensor and colour, "_sensor_pose found both"
            sensor = sensor.fitted(self._depth_size, f"{self.name}: {self._depth}")
            size = self._size(self._cameras[0], to_image)
            self._register = DepthRegistration(
                sensor, self._depth_size, colour, size, self._colour_from_depth
            )
        return self._register(depth_m)

    def _stamped(self, topic: str) -> Iterator[tuple[float, Any]]:
        """By the header's stamp where that is a clock. RealSense's sensors may each have their own."""
        stamps_s = [_stamp_s(message) for message in self._bag.first(topic)]
        has_clock = (
            any(stamps_s) and (len(stamps_s) == 1 or len(set(stamps_s)) > 1) and not is_realsense(topic)
        )
        last_s = -np.inf
        for recorded_s, message in self._bag.messages(topic):
            time_s = _stamp_s(message) if has_clock else recorded_s
            if time_s < last_s - GAP_S:
                raise TiepointError(f"{self.name}: the clock of {topic} jumps back at {last_s:.3f} s")
            if time_s > last_s:  # What came twice or too late is dropped.
                last_s = time_s
                yield time_s, message

    @cached_property
    def _depth_size(self) -> Size:
        return self._size(str(self._depth), to_depth)

    def _size(self, topic: str, decode: Callable[[Any, object], np.ndarray]) -> Size:
        return size_of(decode(self._bag.first(topic)[0], f"{self.name}: {topic}"))

    def _is_registered(self, depth: str) -> bool:
        """It has the colour's size and lens, and its frame, its name or the user says that it is."""
        colour = self._cameras[0]
        if self._size(depth, to_depth) != self._size(colour, to_image):
            return False
        frames = {self._geometry.frame_of(each) for each in (depth, colour)}
        is_named_so = re.search("aligned|registered|to_(rgb|color)", depth)
        if len(frames) == 1 and all(frames) and is_named_so:
            return True
        lenses = [self._geometry.camera(each) for each in (depth, colour)]
        if lenses[0] and lenses[1] and not np.allclose(lenses[0].matrix, lenses[1].matrix, rtol=1e-3):
            return False
        if len(frames - {""}) < 2:
            return True
        pose = self._geometry.transform(colour, depth)
        if pose is not None and all(lenses):
            return np.allclose(pose, np.eye(4), atol=1e-4)
        return bool(is_named_so) or self._are_named or all(lenses)

    def _sensor_pose(self, depth: str) -> np.ndarray | None:
        colour = self._cameras[0]
        is_calibrated = self._geometry.camera(depth) and self._geometry.camera(colour)
        return self._geometry.transform(colour, depth) if is_calibrated else None

    def _depth_scale(self) -> float:
        for topic in self._bag.types:
            if re.search(r"/option/Depth.Units/value$", topic):
                return next(
                    (round(1 / each.data) for each in self._bag.first(topic) if each.data), MILLIMETRES
                )
        return MILLIMETRES


def _stamp_s(message: Any) -> float:
    return message.header.stamp.sec + message.header.stamp.nanosec / 1e9
