"""What a bag says of its cameras' lenses and places."""

import re
from dataclasses import asdict
from functools import cached_property
from typing import Any

import cv2
import numpy as np

from tiepoint.core.camera import Camera
from tiepoint.io.calibration import ros
from tiepoint.io.calibration.own import parse_calibration
from tiepoint.io.calibration.values import Document, relative_pose
from tiepoint.sources.ros.bag import TF, Bag
from tiepoint.sources.ros.topics import info_topic

_STATIC_MESSAGES = 100


class Geometry:
    def __init__(self, bag: Bag) -> None:
        self._bag = bag

    def camera(self, topic: str, right: str | None = None) -> Camera | None:
        """From `CameraInfo`. A pair's baseline is in its projections, or else in the static transforms."""
        info = self._info(topic)
        if info is None:
            return None
        values = ros.camera(info, ros.shows_rectified(topic))
        if right and (second := self._info(right)):
            if ros.is_second(info) != ros.is_second(second):
                values["right"] = ros.second_camera(info, second, ros.shows_rectified(right))
            elif (left_from_right := self.transform(topic, right)) is not None:
                pose = relative_pose(np.eye(4), left_from_right)
                values["right"] = ros.camera(second, ros.shows_rectified(right)) | pose
        return parse_calibration(values, info.name).camera

    def frame_of(self, topic: str) -> str:
        """RealSense's own recordings have a frame for each stream, and do not name it in the header."""
        if is_realsense(topic):
            return topic.removesuffix("/image/data")
        return self._bag.first(topic)[0].header.frame_id.lstrip("/")

    def transform(self, to_topic: str, from_topic: str) -> np.ndarray | None:
        """The 4x4 pose of one topic's camera in another's frame, if static transforms join them."""
        roots, poses = zip(
            *(self._in_root(self.frame_of(each)) for each in (to_topic, from_topic)), strict=True
        )
        return np.linalg.inv(poses[0]) @ poses[1] if roots[0] and roots[0] == roots[1] else None

    def _info(self, topic: str) -> Document | None:
        """None also for an uncalibrated camera, which publishes zeros."""
        name = info_topic(self._bag, topic)
        for message in self._bag.first(name) if name else ():
            info = Document(asdict(message), f"{self._bag.path}: {name}")
            return info if info.numbers("K").any() else None
        return None

    def _in_root(self, frame: str) -> tuple[str, np.ndarray]:
        root_from_frame = np.eye(4)
        for _ in self._parents:  # No more steps than links, even if they form a ring.
            if frame in self._parents:
                frame, parent_from_child = self._parents[frame]
                root_from_frame = parent_from_child @ root_from_frame
        return frame, root_from_frame

    @cached_property
    def _parents(self) -> dict[str, tuple[str, np.ndarray]]:
        """For each frame, its parent and its pose there."""
        parents = {}
        for topic, kind in self._bag.types.items():
            if kind == TF and topic.endswith("tf_static"):
                for message in self._bag.head(topic, _STATIC_MESSAGES):
                    for link in message.transforms:
                        parent = link.header.frame_id.lstrip("/")
                        parents[link.child_frame_id.lstrip("/")] = parent, _matrix(link.transform)
            elif kind == "geometry_msgs/msg/Transform" and (found := re.fullmatch(r"(.+)/(tf/\d+)", topic)):
                # RealSense stores the way from its reference frame to the stream's.
                for message in self._bag.first(topic):
                    parents[found[1]] = found[2], np.linalg.inv(_matrix(message))
        return parents


def is_realsense(topic: str) -> bool:
    return bool(re.fullmatch(r"/device_\d+/sensor_\d+/\w+/image/data", topic))


def _matrix(transform: Any) -> np.ndarray:
    quaternion = transform.rotation
    axis = np.array([quaternion.x, quaternion.y, quaternion.z], float)
    sine = np.linalg.norm(axis)
    matrix = np.eye(4)
    matrix[:3, :3] = cv2.Rodrigues(axis * 2 * np.arctan2(sine, quaternion.w) / (sine or 1))[0]
    matrix[:3, 3] = transform.translation.x, transform.translation.y, transform.translation.z
    return matrix
