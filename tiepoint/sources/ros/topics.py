"""Which of a bag's topics are the cameras, and which may be their depth."""

import re
from typing import Any, NamedTuple

from tiepoint.core.errors import TiepointError
from tiepoint.sources.ros.bag import Bag
from tiepoint.sources.ros.images import IMAGE_TYPES, encoding_of

IMU = "sensor_msgs/msg/Imu"
_INFRARED = re.compile(r"infra|(?<![a-z])ir(?![a-z])|thermal|confidence|amplitude", re.IGNORECASE)
_SIDES = (
    ("left", "right"),
    ("cam0", "cam1"),
    ("infra1", "infra2"),
    ("infrared_1", "infrared_2"),
    ("fisheye1", "fisheye2"),
    ("fisheye_1", "fisheye_2"),
)
# The versions of one camera's image that drivers and image_proc publish, the best first.
_VERSIONS = ("image_rect_color", "image_color", "image_raw", "image", "image_rect", "image_mono")
# The same for image_transport's suffixes. Depth that goes through `compressed` loses its bits, or all of it.
_TRANSPORTS = ("", "/compressedDepth", "/compressed", "/zstd")


class Topics(NamedTuple):
    """The cameras in order, and what may be their depth and their IMU."""

    cameras: list[str]
    depths: list[str]
    imus: list[str]
    is_depth_named: bool


def choose_topics(bag: Bag, named: str | None, is_rig: bool) -> Topics:
    images = {topic: bag.first(topic) for topic, kind in sorted(bag.types.items()) if kind in IMAGE_TYPES}
    # A transport that cannot carry an image, as compressedDepth cannot carry colour, sends empty messages.
    firsts = {topic: own[0] for topic, own in images.items() if any(len(each.data) for each in own)}
    if not firsts:
        raise TiepointError(f"{bag.path}: has no topic of Image or CompressedImage messages that can be read")
    imus = [topic for topic, kind in sorted(bag.types.items()) if kind == IMU]
    asked = [_resolved(name, [*firsts, *imus], bag) for name in re.findall(r"[^,;\s]+", named or "")]
    named_images = [topic for topic in asked if topic in firsts]
    best = {_untransported(topic): topic for topic in sorted(firsts, key=_transport_rank, reverse=True)}
    deep = {plain for plain, topic in best.items() if _is_depth(topic, firsts[topic])}
    depths = [topic for topic in named_images or firsts if _untransported(topic) in deep]
    cameras = [topic for topic in named_images or firsts if topic not in depths]
    if not cameras:
        raise TiepointError(f"{bag.path}: {', '.join(depths)} is depth; a camera's topic is needed too")
    if not named_images:
        cameras = _unambiguous(_one_version_each(cameras), is_rig)
    if not cameras or (len(cameras) > 2 and not is_rig):
        raise TiepointError(
            f"{bag.path}: has several cameras; name one or a pair with `topics`, from {', '.join(firsts)}"
        )
    named_imus = [topic for topic in asked if topic in imus]
    return Topics(cameras, _one_version_each(depths), named_imus or imus, bool(named_images))


def info_topic(bag: Bag, image: str) -> str | None:
    """The `CameraInfo` topic in the innermost of the image's namespaces."""
    infos = [topic for topic, kind in bag.types.items() if kind == "sensor_msgs/msg/CameraInfo"]
    namespaces = {re.sub(r"(info/)?[^/_]*(_info)?$", "", topic): topic for topic in infos}
    around = [namespace for namespace in namespaces if image.startswith(namespace)]
    return namespaces[max(around, key=len)] if around else None


def _resolved(name: str, topics: list[str], bag: Bag) -> str:
    for transport in _TRANSPORTS:
        for spelling in (name, f"/{name}", name.lstrip("/")):
            if spelling + transport in topics:
                return spelling + transport
    raise TiepointError(f"{bag.path}: has no image topic {name}; it has {', '.join(topics)}")


def _untransported(topic: str) -> str:
    return re.sub(f"({'|'.join(_TRANSPORTS[1:])})$", "", topic)


def _transport_rank(topic: str) -> int:
    return _TRANSPORTS.index(topic.removeprefix(_untransported(topic)))


def _is_depth(topic: str, message: Any) -> bool:
    encoding = encoding_of(message)
    is_named_so = "depth" in topic.lower()
    if encoding in ("16uc1", "32fc1", "64fc1"):
        return is_named_so or not _INFRARED.search(topic)
    return is_named_so and (encoding in ("mono16", "png") or topic.endswith("/compressedDepth"))


def _one_version_each(topics: list[str]) -> list[str]:
    best: dict[str, tuple[int, int, str]] = {}
    for topic in topics:
        plain = _untransported(topic)
        namespace, _, version = plain.rpartition("/")
        camera = namespace if version in _VERSIONS else plain
        rank = _VERSIONS.index(version) if version in _VERSIONS else 0, _transport_rank(topic), topic
        best[camera] = min(best.get(camera, rank), rank)
    return [topic for _, _, topic in best.values()]


def _unambiguous(cameras: list[str], is_rig: bool) -> list[str]:
    """One camera, or a pair. A depth camera's infrared imagers count only where it has no other."""
    cameras = [topic for topic in cameras if not _INFRARED.search(topic)] or cameras
    if len(cameras) == 1 or is_rig:
        return cameras
    names = [topic.lower() for topic in cameras]
    is_pair = len(names) == 2 and any(names[0].replace(left, right) == names[1] for left, right in _SIDES)
    return cameras if is_pair else []
