"""Which of a bag's topics are the cameras, and which may be their depth."""

import re
from typing import Any

from tiepoint.core.errors import TiepointError
from tiepoint.sources.ros.bag import Bag
from tiepoint.sources.ros.images import IMAGE_TYPES, encoding_of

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


def choose_topics(bag: Bag, named: str | None, is_rig: bool) -> tuple[list[str], list[str]]:
    """The cameras' topics in order, and the depth topics."""
    images = {topic: bag.first(topic) for topic, kind in sorted(bag.types.items()) if kind in IMAGE_TYPES}
    firsts = {topic: messages[0] for topic, messages in images.items() if messages}
    if not firsts:
        raise TiepointError(f"{bag.path}: has no topic of Image or CompressedImage messages that can be read")
    topics = [_resolved(name, firsts, bag) for name in re.findall(r"[^,;\s]+", named or "")] or list(firsts)
    depths = [topic for topic in topics if _is_depth(topic, firsts[topic])]
    cameras = [topic for topic in topics if topic not in depths]
    if not cameras:
        raise TiepointError(f"{bag.path}: {', '.join(depths)} is depth; a camera's topic is needed too")
    if not named:
        cameras = _unambiguous(_one_version_each(cameras), is_rig)
    if not cameras or (len(cameras) > 2 and not is_rig):
        raise TiepointError(
            f"{bag.path}: has several cameras; name one or a pair with `topics`, from {', '.join(firsts)}"
        )
    return cameras, _one_version_each(depths)


def info_topic(bag: Bag, image: str) -> str | None:
    """The `CameraInfo` topic in the innermost of the image's namespaces."""
    infos = [topic for topic, kind in bag.types.items() if kind == "sensor_msgs/msg/CameraInfo"]
    namespaces = {re.sub(r"(info/)?[^/_]*(_info)?$", "", topic): topic for topic in infos}
    around = [namespace for namespace in namespaces if image.startswith(namespace)]
    return namespaces[max(around, key=len)] if around else None


def _resolved(name: str, firsts: dict[str, Any], bag: Bag) -> str:
    for spelling in (name, f"/{name}", name.lstrip("/"), f"{name}/compressed", f"{name}/compressedDepth"):
        if spelling in firsts:
            return spelling
    raise TiepointError(f"{bag.path}: has no image topic {name}; it has {', '.join(firsts)}")


def _is_depth(topic: str, message: Any) -> bool:
    encoding = encoding_of(message)
    is_named_so = "depth" in topic.lower()
    if encoding in ("16uc1", "32fc1", "64fc1"):
        return is_named_so or not _INFRARED.search(topic)
    return is_named_so and (encoding in ("mono16", "png") or topic.endswith("/compressedDepth"))


def _one_version_each(topics: list[str]) -> list[str]:
    best: dict[str, tuple[int, bool, str]] = {}
    for topic in topics:
        plain = re.sub(r"/compressed(Depth)?$", "", topic)
        namespace, _, version = plain.rpartition("/")
        camera = namespace if version in _VERSIONS else plain
        rank = _VERSIONS.index(version) if version in _VERSIONS else 0, plain != topic, topic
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
