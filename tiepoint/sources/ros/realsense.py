"""What the RealSense SDK's own recordings say in their own ways: ROS 1 `.bag` files, and newer `.db3` ones.

The second kind states the lenses, their places and the depth's unit as text, `key=value;key=value`.
librealsense defines them in `src/media/ros2/ros2_writer.cpp`.
"""

import re
from collections.abc import Iterator
from typing import Any

import numpy as np

from tiepoint.core.errors import TiepointError
from tiepoint.core.poses import rigid
from tiepoint.io.calibration.values import Document, Values, lens
from tiepoint.sources.ros.bag import Bag

TEXT = "std_msgs/msg/String"


def stream_of(topic: str) -> str | None:
    """Such as `/device_0/sensor_1/Color_0`. None for a topic that the SDK did not write."""
    found = re.fullmatch(r"(/device_\d+/sensor_\d+/\w+)/(image|imu)/data(/compressed(Depth)?)?", topic)
    return found[1] if found else None


def camera(bag: Bag, image: str) -> Values | None:
    """None also for a stream without a calibration, for which the SDK writes zeros."""
    text = _text(bag, f"{stream_of(image)}/camera_info")
    if text is None or not text.number("fx"):
        return None
    values = dict(zip(("fx", "fy", "cx", "cy"), map(text.number, ("fx", "fy", "ppx", "ppy")), strict=True))
    values |= lens(text.numbers("coeffs"), [text.get("model")], text.name)
    return values | {"size": text.size(["width"], ["height"])}


def stream_from_reference(bag: Bag, topic: str) -> np.ndarray:
    """Of a stream's `tf/ref_N` topic. The rotation is listed column by column."""
    text = _text(bag, topic) or Document({}, f"{bag.path}: {topic}")
    rotation = text.numbers("rotation", counts=(9,)).reshape(3, 3).T
    return rigid(rotation, text.numbers("translation", counts=(3,)))


def depth_scale(bag: Bag, depth: str) -> float | None:
    """Units per metre, from the option of the sensor that the stream belongs to."""
    sensor = (stream_of(depth) or "").rpartition("/")[0]
    for topic in bag.types:
        if re.fullmatch(rf"{sensor}/option/Depth.Units/value", topic):
            for message in bag.first(topic):
                if unit_m := Document({"value": message.data}, f"{bag.path}: {topic}").number("value"):
                    return float(f"{1 / unit_m:.6g}")  # It was a float32.
    return None


def sensor_stamps(bag: Bag, topic: str) -> Iterator[tuple[float, float]] | None:
    """When each frame of a `.db3` was recorded, and when it was taken. Its header holds only the first."""
    metadata = re.sub(r"/data(/\w+)?$", "/metadata", topic)
    if not stream_of(topic) or bag.types.get(metadata) != TEXT:
        return None
    found = ((at_s, _fields(message).get("timestamp")) for at_s, message in bag.messages(metadata))
    return ((at_s, _seconds(stamp, f"{bag.path}: {metadata}")) for at_s, stamp in found if stamp)


def _seconds(milliseconds: list[str], name: str) -> float:
    try:
        return float(milliseconds[0]) / 1000
    except ValueError:
        raise TiepointError(f"{name}: timestamp holds something that is not a number") from None


def _text(bag: Bag, topic: str) -> Document | None:
    for message in bag.first(topic) if bag.types.get(topic) == TEXT else ():
        fields: dict[str, Any] = _fields(message)
        return Document(fields | {"model": "".join(fields.get("model", ""))}, f"{bag.path}: {topic}")
    return None


def _fields(message: Any) -> dict[str, list[str]]:
    return {key: value.split(",") for key, value in re.findall(r"([^;=]+)=([^;]*)", message.data)}
