"""The messages of a recording that lost its end, and with it the index that rosbags needs."""

import struct
from collections.abc import Iterator
from io import BytesIO
from pathlib import Path
from typing import BinaryIO, NamedTuple

from rosbags.rosbag1.reader import Header, RecordType, decompressors, normalize, read_uint32
from rosbags.rosbag2.storage_mcap import decompress
from rosbags.typesys.msg import normalize_msgtype

_ROS1_MAGIC = b"#ROSBAG V2.0\n"
_MCAP_MAGIC = b"\x89MCAP0\r\n"
# MCAP's opcodes.
_SCHEMA = 3
_CHANNEL = 4
_MESSAGE = 5
_CHUNK = 6


class Record(NamedTuple):
    topic: str
    type: str
    time_ns: int
    data: bytes


def read_unindexed(path: Path) -> Iterator[Record]:
    """The whole messages in the order stored. It always ends by raising, since the file has no proper end."""
    with path.open("rb") as file:
        magic = file.read(len(_ROS1_MAGIC))
        if magic == _ROS1_MAGIC:
            yield from _ros1_records(file, {})
        elif magic.startswith(_MCAP_MAGIC):
            file.seek(len(_MCAP_MAGIC))
            yield from _mcap_records(file, {}, {})
    raise EOFError("it has no index")


def _ros1_records(file: BinaryIO, connections: dict[int, tuple[str, str]]) -> Iterator[Record]:
    while _has_more(file):
        header = Header.read(file)
        size = read_uint32(file)
        kind = header.get_uint8("op")
        if kind == RecordType.CHUNK and header.get_string("compression") == "none":
            continue  # Its records follow as they are, even in the chunk that was never closed.
        data = _exactly(file, size)
        if kind == RecordType.CHUNK:
            content = decompressors[header.get_string("compression")](data)
            yield from _ros1_records(BytesIO(content), connections)
        elif kind == RecordType.CONNECTION:
            fields = Header.read(BytesIO(struct.pack("<I", size) + data))
            topic = normalize(header.get_string("topic"))
            connections[header.get_uint32("conn")] = topic, normalize_msgtype(fields.get_string("type"))
        elif kind == RecordType.MSGDATA:
            yield Record(*connections[header.get_uint32("conn")], header.get_time("time"), data)


def _mcap_records(
    file: BinaryIO, schemas: dict[int, str], channels: dict[int, tuple[str, str]]
) -> Iterator[Record]:
    while _has_more(file):
        kind, size = _unpack(file, "<BQ")
        if kind == _CHUNK:
            _, _, plain_size, checksum = _unpack(file, "<QQQI")
            compression = _string(file)
            (size,) = _unpack(file, "<Q")
            if compression:  # Otherwise its records follow as they are.
                content = decompress(_exactly(file, size), compression, plain_size, checksum)
                yield from _mcap_records(BytesIO(content), schemas, channels)
            continue
        record = BytesIO(_exactly(file, size))
        if kind == _SCHEMA:
            (schema,) = _unpack(record, "<H")
            schemas[schema] = _string(record)
        elif kind == _CHANNEL:
            channel, schema = _unpack(record, "<HH")
            channels[channel] = _string(record), schemas.get(schema, "")
        elif kind == _MESSAGE:
            channel, _, time_ns, _ = _unpack(record, "<HIQQ")
            yield Record(*channels[channel], time_ns, record.read())


def _has_more(file: BinaryIO) -> bool:
    return bool(file.read(1)) and file.seek(-1, 1) >= 0


def _exactly(file: BinaryIO, size: int) -> bytes:
    data = file.read(size) if size < 2**31 else b""
    if len(data) < size:
        raise EOFError("it ends inside a record")
    return data


def _unpack(file: BinaryIO, layout: str) -> tuple[int, ...]:
    return struct.unpack(layout, _exactly(file, struct.calcsize(layout)))


def _string(file: BinaryIO) -> str:
    return _exactly(file, _unpack(file, "<I")[0]).decode()
