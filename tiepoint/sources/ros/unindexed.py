"""The messages of a recording that lost its end, and with it the index that rosbags needs."""

import struct
from collections.abc import Iterator
from io import BytesIO
from pathlib import Path
from typing import BinaryIO, NamedTuple

from tiepoint.sources.ros.compression import decompress

_ROS1_MAGIC = b"#ROSBAG V2.0\n"
_MCAP_MAGIC = b"\x89MCAP0\r\n"
# ROS 1's opcodes.
_ROS1_MESSAGE = b"\x02"
_ROS1_CHUNK = b"\x05"
_ROS1_CONNECTION = b"\x07"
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


def _ros1_records(file: BinaryIO, connections: dict[bytes, tuple[str, str]]) -> Iterator[Record]:
    while _has_more(file):
        header = _ros1_fields(_sized(file))
        if header["op"] == _ROS1_CHUNK and header["compression"] == b"none":
            _unpack(file, "<I")  # Its records follow as they are, even in the chunk that was never closed.
            continue
        data = _sized(file)
        if header["op"] == _ROS1_CHUNK:
            yield from _ros1_records(BytesIO(decompress(data, header["compression"].decode())), connections)
        elif header["op"] == _ROS1_CONNECTION:
            kind = _ros1_fields(data)["type"].decode().replace("/", "/msg/")
            connections[header["conn"]] = header["topic"].decode(), kind
        elif header["op"] == _ROS1_MESSAGE:
            seconds, nanoseconds = struct.unpack("<II", header["time"])
            yield Record(*connections[header["conn"]], seconds * 10**9 + nanoseconds, data)


def _ros1_fields(content: bytes) -> dict[str, bytes]:
    fields = {}
    file = BytesIO(content)
    while _has_more(file):
        name, _, value = _sized(file).partition(b"=")
        fields[name.decode()] = value
    return fields


def _mcap_records(
    file: BinaryIO, schemas: dict[int, str], channels: dict[int, tuple[str, str]]
) -> Iterator[Record]:
    while _has_more(file):
        kind, size = _unpack(file, "<BQ")
        if kind == _CHUNK:
            _unpack(file, "<QQQI")  # Its times, size and checksum.
            compression = _string(file)
            (size,) = _unpack(file, "<Q")
            if compression:  # Otherwise its records follow as they are.
                content = decompress(_exactly(file, size), compression)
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


def _sized(file: BinaryIO) -> bytes:
    return _exactly(file, _unpack(file, "<I")[0])


def _string(file: BinaryIO) -> str:
    return _sized(file).decode()
