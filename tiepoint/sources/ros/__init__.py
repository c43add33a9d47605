"""ROS 1 and ROS 2 bags, MCAP files and RealSense recordings. rosbags is imported only to open one."""

from pathlib import Path

from tiepoint.sources.base import Source

ROS2_SUFFIXES = (".db3", ".mcap")


def is_bag(path: Path) -> bool:
    """A ROS 2 bag is a folder, which lacks its `metadata.yaml` if the recorder was killed."""
    if not path.is_dir():
        return path.name.lower().removesuffix(".zstd").endswith((".bag", ".bag.active", *ROS2_SUFFIXES))
    return any(file.name.removesuffix(".zstd").endswith(ROS2_SUFFIXES) for file in path.iterdir())


def open_bag(path: Path, topics: str | None, is_rig: bool) -> Source:
    from tiepoint.sources.ros.source import BagSource

    return BagSource(path, topics, is_rig)
