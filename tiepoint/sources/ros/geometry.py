"""What a bag says of its cameras' lenses and places."""

import re
from collections.abc import Callable, Collection
from dataclasses import asdict
from functools import cached_property
from typing import Any

import cv2
import numpy as np

from tiepoint.core.camera import Camera
from tiepoint.core.pixels import Size, size_of
from tiepoint.io.calibration import ros
from tiepoint.io.calibration.own import parse_calibration
from tiepoint.io.calibration.values import Document, Values, relative_pose
from tiepoint.sources.ros import realsense
from tiepoint.sources.ros.bag import TF, Bag
from tiepoint.sources.ros.images import to_depth, to_image
from tiepoint.sources.ros.topics import info_topic

_STATIC_MESSAGES = 100


class Geometry:
    def __init__(self, bag: Bag, depths: Collection[str], note: Callable[[str], None]) -> None:
        self._bag = bag
        self._depths = depths
        self._note = note
        self._sizes: dict[str, Size] = {}

    def camera(self, topic: str, right: str | None = None) -> Camera | None:
        """From `CameraInfo`. A pair's baseline is in its projections, or else in the static transforms."""
        values = self._lens(topic)
        if values is None:
            return None
        if right and (second := self._lens(right)):
            infos = self._info(topic), self._info(right)
            if infos[0] and infos[1] and ros.hold_a_baseline(infos[0], infos[1]):
                pose = ros.second_pose(infos[0], infos[1], self._is_rectified(right, infos[1]))
                values["right"] = second | pose
            elif (left_from_right := self.transform(topic, right)) is not None:
                values["right"] = second | relative_pose(np.eye(4), left_from_right)
        return parse_calibration(values, f"{self._bag.path}: {info_topic(self._bag, topic) or topic}").camera

    def size(self, topic: str) -> Size:
        """Of its first picture."""
        if topic not in self._sizes:
            decode = to_depth if topic in self._depths else to_image
            self._sizes[topic] = size_of(decode(self._bag.first(topic)[0], f"{self._bag.path}: {topic}"))
        return self._sizes[topic]

    def frame_of(self, topic: str) -> str:
        """RealSense's own recordings have a frame for each stream, which their headers may not name."""
        stream = realsense.stream_of(topic)
        named = self._bag.first(topic)[0].header.frame_id.lstrip("/")
        return stream if stream and (stream in self._parents or named not in self._parents) else named

    def transform(self, to_topic: str, from_topic: str) -> np.ndarray | None:
        """The 4x4 pose of one topic's camera in another's frame, if static transforms join them."""
        roots, poses = zip(
            *(self._in_root(self.frame_of(each)) for each in (to_topic, from_topic)), strict=True
        )
        return np.linalg.inv(poses[0]) @ poses[1] if roots[0] and roots[0] == roots[1] else None

    def _lens(self, topic: str) -> Values | None:
        info = self._info(topic)
        if info is None:
            return realsense.camera(self._bag, topic)
        if ros.shows_rectified(topic) or not self._is_rectified(topic, info):
            return ros.camera(info, ros.shows_rectified(topic))
        if info.numbers("K").any():
            self._note(
                f"{info.name}: only P fits the size of {topic}, so its pictures are taken as rectified"
            )
        values = ros.camera(info, is_rectified=True)
        return values | {"size": ros.likely_size(info, self.size(topic))}

    def _is_rectified(self, topic: str, info: Document) -> bool:
        return ros.shows_rectified(topic) or ros.only_projection_fits(info, self.size(topic))

    def _info(self, topic: str) -> Document | None:
        """None also for an uncalibrated camera, which publishes zeros, and for another frame's camera."""
        name = info_topic(self._bag, topic)
        for message in self._bag.first(name) if name else ():
            frames = {each.header.frame_id.lstrip("/") for each in (message, self._bag.first(topic)[0])}
            if topic in self._depths and len(frames - {""}) > 1 and "depth" not in str(name).lower():
                return None
            info = Document(asdict(message), f"{self._bag.path}: {name}")
            return info if info.numbers("K").any() or info.numbers("P").any() else None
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
            elif kind == realsense.TEXT and (found := re.fullmatch(r"(.+)/(tf/ref_\d+)", topic)):
                parents[found[1]] = (
                    found[2],
                    np.linalg.pinv(realsense.stream_from_reference(self._bag, topic)),
                )
        return parents


def _matrix(transform: Any) -> np.ndarray:
    quaternion = transform.rotation
    axis = np.array([quaternion.x, quaternion.y, quaternion.z], float)
    sine = np.linalg.norm(axis)
    matrix = np.eye(4)
    matrix[:3, :3] = cv2.Rodrigues(axis * 2 * np.arctan2(sine, quaternion.w) / (sine or 1))[0]
    matrix[:3, 3] = transform.translation.x, transform.translation.y, transform.translation.z
    return matrix
