"""The ways in which bags are compressed: by file, by chunk and by message."""

import bz2
import shutil
from pathlib import Path

import pyarrow as pa

ZSTD_MAGIC = b"\x28\xb5\x2f\xfd"


def decompress(content: bytes, kind: str) -> bytes:
    """`kind` is bz2, lz4 or zstd."""
    if kind == "bz2":
        return bz2.decompress(content)
    with pa.input_stream(pa.py_buffer(content), compression=kind) as stream:
        return stream.read()


def unpack(file: Path, folder: Path) -> Path:
    """A `.zstd` file's content in `folder`, as far as it goes: its reader will find a cut."""
    unpacked = folder / file.stem
    with pa.input_stream(file, compression="zstd") as packed, unpacked.open("wb") as copy:
        try:
            shutil.copyfileobj(packed, copy)
        except OSError as error:
            if error.errno:  # The disk's fault, and not the file's.
                raise
    return unpacked
