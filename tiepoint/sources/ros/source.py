"""A bag's cameras, depth and IMU as a source."""

import re
from collections.abc import Callable, Iterator
from functools import cached_property
from itertools import islice
from pathlib import Path
from typing import Any

import numpy as np

from tiepoint.core.errors import TiepointError
from tiepoint.core.pixels import size_of
from tiepoint.io.calibration import Calibration
from tiepoint.sources.base import Source
from tiepoint.sources.capture import STEREO, Capture, Captures
from tiepoint.sources.inertial import ImuRecording
from tiepoint.sources.ros import realsense
from tiepoint.sources.ros.bag import Bag
from tiepoint.sources.ros.geometry import Geometry
from tiepoint.sources.ros.images import to_depth, to_image
from tiepoint.sources.ros.imu import open_imu
from tiepoint.sources.ros.stamps import Stamps
from tiepoint.sources.ros.topics import choose_topics
from tiepoint.sources.synchronise import DEPTH_REACH, STEREO_REACH, synchronise

MILLIMETRES = 1000.0  # ROS's unit for 16-bit depth.


class BagSource(Source):
    def __init__(self, path: Path, topics: str | None, is_rig: bool) -> None:
        self._bag = Bag(path)
        self._cameras, self._depths, self._imus, self._is_depth_named = choose_topics(
            self._bag, topics, is_rig
        )
        self._geometry = Geometry(self._bag, self._depths, self.note)
        self._stamps = Stamps(
            self._bag, self._cameras + self._depths + self._imus, bool(self._imus), self.note
        )
        self._is_rig = is_rig
        self._depth: str | None = None
        self._colour_from_depth: np.ndarray | None = None
        self.name = str(path)
        self.origins = tuple(self._cameras)
        self.view_names = self.origins if is_rig else STEREO if len(self._cameras) == 2 else ("",)

    def read(self, start: int) -> Captures:
        name = f"{self.name}: {' and '.join(self._cameras)}"
        streams = [self._stamps.messages(topic) for topic in self._cameras]
        instants: Iterator[tuple[float, Any]] = synchronise(
            streams, name, None if self._is_rig else STEREO_REACH
        )
        if not self._is_rig:
            instants = (each for each in instants if all(message is not None for message in each[1]))
        streams = [instants, *([self._stamps.messages(self._depth)] if self._depth else [])]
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

    def find_imu(self) -> ImuRecording | None:
        if not self._imus:
            return None
        readable = [topic for topic in self._imus if self._bag.first(topic)]
        if not readable:
            raise TiepointError(f"{self.name}: the messages of {self._imus[0]} cannot be read")
        return open_imu(self.name, readable, self._cameras[0], self._geometry, self._stamps)

    def enable_depth(self) -> bool:
        """Depth that is registered already, or else one sensor's whose lens and place the bag states."""
        usable = [topic for topic in self._depths if self._is_registered(topic)]
        if not usable:
            usable = [topic for topic in self._depths if not self._lacking(topic)]
            self._colour_from_depth = (
                self._geometry.transform(self._cameras[0], usable[0]) if usable else None
            )
        if len(usable) > 1:
            raise TiepointError(f"{self.name}: has depth in {', '.join(usable)}; choose with `topics`")
        if self._depths and not usable:
            fault = (
                f"{self.name}: {self._depths[0]} is not registered to {self._cameras[0]}, and to register it"
                f" the bag lacks {' and '.join(self._lacking(self._depths[0]))}"
            )
            if self._is_depth_named:
                raise TiepointError(fault)
            self.note(f"depth is not used: {fault}")
        if usable:
            self._depth = usable[0]
            self.depth_scale = realsense.depth_scale(self._bag, self._depth) or MILLIMETRES
        return bool(usable)

    def registered(self, depth_m: np.ndarray) -> np.ndarray:
        if self._colour_from_depth is None or self._depth is None:
            return depth_m
        if size_of(depth_m) != self._geometry.size(self._depth):
            raise TiepointError(f"{self.name}: {self._depth} changes size")
        return self._register(depth_m)

    @cached_property
    def _register(self) -> Callable[[np.ndarray], np.ndarray]:
        from tiepoint.sources.ros.registration import DepthRegistration  # It loads numba.

        sensor = self._geometry.camera(str(self._depth))
        assert sensor and self.camera and self._colour_from_depth is not None, "nothing was lacking"
        sensor_size, size = map(self._geometry.size, (str(self._depth), self._cameras[0]))
        sensor = sensor.fitted(sensor_size, f"{self.name}: {self._depth}")
        return DepthRegistration(sensor, sensor_size, self.camera, size, self._colour_from_depth)

    def _is_registered(self, depth: str) -> bool:
        """It has the colour's size, and its frame, its name or its lens shows that it has the same view."""
        colour = self._cameras[0]
        if self._geometry.size(depth) != self._geometry.size(colour):
            return False
        frames = {self._geometry.frame_of(each) for each in (depth, colour)}
        is_named_so = bool(re.search("(?<!un)(aligned|registered)|to_(rgb|color)", depth))
        if len(frames) == 1 and all(frames) and is_named_so:
            return True
        lenses = [self._geometry.camera(each) for each in (depth, colour)]
        if lenses[0] and lenses[1] and not np.allclose(lenses[0].matrix, lenses[1].matrix, rtol=1e-3):
            return False
        if len(frames - {""}) < 2:
            return True
        if not all(lenses):
            return is_named_so
        pose = self._geometry.transform(colour, depth)
        return pose is None or np.allclose(pose, np.eye(4), atol=1e-4)

    def _lacking(self, depth: str) -> list[str]:
        """Of what it takes to show another sensor's depth as the colour camera would see it."""
        needs = {
            "its CameraInfo": self._geometry.camera(depth),
            "the colour's CameraInfo (or give `camera`)": self.camera,
            "the static transform between them": self._geometry.transform(self._cameras[0], depth),
        }
        return [name for name, found in needs.items() if found is None]
