"""A bag's topics and messages, whatever stores them."""

import shutil
import tempfile
import weakref
from collections.abc import Iterator
from contextlib import closing, suppress
from functools import cache
from itertools import islice
from pathlib import Path
from typing import Any

from rosbags import rosbag1, rosbag2
from rosbags.typesys import Stores, get_types_from_msg, get_typestore

from tiepoint.core.errors import TiepointError, first_line
from tiepoint.io.images import natural_order
from tiepoint.sources.ros import ROS2_SUFFIXES
from tiepoint.sources.ros.compression import ZSTD_MAGIC, decompress, unpack
from tiepoint.sources.ros.unindexed import Record, read_unindexed

TF = "tf2_msgs/msg/TFMessage"


class Bag:
    """`types` gives each topic's message type. A bag that was cut short is read as far as it goes."""

    def __init__(self, path: Path) -> None:
        self.path = path
        self._is_ros1 = ".bag" in map(str.lower, path.suffixes[-2:]) and not path.is_dir()
        self._parts = self._find_parts()
        self.types: dict[str, str] = {}
        self._firsts: dict[str, list[Any]] = {}
        self._unindexed: set[Path] = set()
        for part in self._parts:
            types = _indexed_types(part, self._is_ros1)
            if types is None:
                self._unindexed.add(part)
                types = {}
                with suppress(Exception):
                    for record in read_unindexed(part):
                        types[record.topic] = record.type
            self.types |= types
        if not self.types:
            raise TiepointError(
                f"{path}: is not a ROS bag, or is empty or cut short before its first message"
            )

    def messages(self, topic: str) -> Iterator[tuple[float, Any]]:
        """With the times at which they were recorded. Each call has a reader of its own."""
        store = _typestore(self._is_ros1)
        # rosbags and its decompressors raise errors of many kinds for a damaged file.
        try:
            for part in self._parts:
                for record in self._records(part, topic):
                    yield record.time_ns / 1e9, self._deserialize(store, record)
        except Exception as error:
            raise TiepointError(f"{self.path}: is damaged or cut short ({first_line(error)})") from None

    def first(self, topic: str) -> list[Any]:
        """A topic's first few messages. They are kept, since opening a large bag takes a while."""
        if topic not in self._firsts:
            self._firsts[topic] = list(self.head(topic, 3))
        return self._firsts[topic]

    def head(self, topic: str, count: int) -> Iterator[Any]:
        """Up to `count` messages, as far as they can be read."""
        with suppress(TiepointError):
            yield from (message for _, message in islice(self.messages(topic), count))

    def _find_parts(self) -> list[Path]:
        """What rosbags can open. It would unpack a compressed file each time, so that is done here, once."""
        files = list(self.path.iterdir()) if self.path.is_dir() else [self.path]
        plain = [file for file in files if file.suffix in ROS2_SUFFIXES]
        packed = [file for file in files if file.suffix == ".zstd"]
        if not packed and (not self.path.is_dir() or _indexed_types(self.path, self._is_ros1) is not None):
            return [self.path]
        if packed := [file for file in packed if file.with_suffix("") not in plain]:
            folder = Path(tempfile.mkdtemp(prefix="tiepoint-bag-"))
            weakref.finalize(self, shutil.rmtree, folder, ignore_errors=True)
            plain += [unpack(file, folder) for file in packed]
        return sorted(plain, key=natural_order) or [self.path]

    def _records(self, part: Path, topic: str) -> Iterator[Record]:
        if part in self._unindexed:
            yield from (record for record in read_unindexed(part) if record.topic == topic)
            return
        with _reader(part, self._is_ros1) as reader:
            if connections := [each for each in reader.connections if each.topic == topic]:
                with closing(reader.messages(connections)) as messages:
                    for connection, time_ns, data in messages:
                        yield Record(topic, connection.msgtype, time_ns, data)

    def _deserialize(self, store: Any, record: Record) -> Any:
        if not self._is_ros1:
            is_packed = record.data[:4] == ZSTD_MAGIC  # RealSense's recorder does not declare it.
            return store.deserialize_cdr(
                decompress(record.data, "zstd") if is_packed else record.data, record.type
            )
        if record.topic.endswith("/image/data"):
            with suppress(Exception):  # Newer RealSense recorders append the depth unit to each image.
                return store.deserialize_ros1(record.data[:-4], record.type)
        return store.deserialize_ros1(record.data, record.type)


def _reader(path: Path, is_ros1: bool) -> Any:
    return rosbag1.Reader(path) if is_ros1 else rosbag2.Reader(path)


def _indexed_types(path: Path, is_ros1: bool) -> dict[str, str] | None:
    """None if its index is missing or damaged."""
    try:
        with _reader(path, is_ros1) as reader:
            return {each.topic: each.msgtype for each in reader.connections if each.msgcount}
    except PermissionError:
        raise
    except Exception:
        return None


@cache
def _typestore(is_ros1: bool) -> Any:
    """The standard messages only, so that a robot's own types can do no harm."""
    store = get_typestore(Stores.ROS1_NOETIC if is_ros1 else Stores.LATEST)
    if TF not in store.types:
        store.register(get_types_from_msg("geometry_msgs/TransformStamped[] transforms", TF))
    return store
