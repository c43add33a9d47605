"""The pixels of `Image` and `CompressedImage` messages."""

import re
import struct
from types import SimpleNamespace
from typing import Any

import cv2
import numpy as np

from tiepoint.core.errors import TiepointError
from tiepoint.io.images import as_depth, check_size, decode_bytes, decode_colours
from tiepoint.sources.ros.compression import decompress

IMAGE_TYPES = ("sensor_msgs/msg/Image", "sensor_msgs/msg/CompressedImage")
_PNG = b"\x89PNG"

# By encoding: the type and number of a pixel's values, and what turns them into BGR.
_ENCODINGS: dict[str, tuple[str, int, int | None]] = {
    **dict.fromkeys(("mono8", "8uc1"), ("u1", 1, None)),
    **dict.fromkeys(("mono16", "16uc1"), ("u2", 1, None)),
    **dict.fromkeys(("yuv422", "uyvy"), ("u1", 2, cv2.COLOR_YUV2BGR_UYVY)),
    **dict.fromkeys(("yuv422_yuy2", "yuyv"), ("u1", 2, cv2.COLOR_YUV2BGR_YUY2)),
    "32fc1": ("f4", 1, None),
    "64fc1": ("f8", 1, None),
    "8uc3": ("u1", 3, None),
    "8uc4": ("u1", 4, cv2.COLOR_BGRA2BGR),
    **{
        f"{name}{bits}": (f"u{bits // 8}", channels, conversion)
        for bits in (8, 16)
        for name, channels, conversion in (
            ("bgr", 3, None),
            ("rgb", 3, cv2.COLOR_RGB2BGR),
            ("bgra", 4, cv2.COLOR_BGRA2BGR),
            ("rgba", 4, cv2.COLOR_RGBA2BGR),
            ("bayer_rggb", 1, cv2.COLOR_BayerRGGB2BGR),
            ("bayer_bggr", 1, cv2.COLOR_BayerBGGR2BGR),
            ("bayer_gbrg", 1, cv2.COLOR_BayerGBRG2BGR),
            ("bayer_grbg", 1, cv2.COLOR_BayerGRBG2BGR),
        )
    },
}


def encoding_of(message: Any) -> str:
    """In lower case. A compressed image's is that of its original, if it says so."""
    return re.split(r"[;\s]", (message.encoding if hasattr(message, "encoding") else message.format).lower())[
        0
    ]


def to_image(message: Any, name: object) -> np.ndarray:
    """Grey or BGR, with 8 or 16 bits."""
    message = _unpacked(message, name)
    encoding = encoding_of(message)
    if hasattr(message, "encoding"):
        pixels = _raw(message, name)
    elif encoding.startswith("bayer") and encoding in _ENCODINGS:
        pixels = decode_bytes(message.data.tobytes(), cv2.IMREAD_UNCHANGED, name)
        if pixels.ndim == 3:
            return pixels
    else:
        return decode_colours(message.data.tobytes(), name)
    if pixels.dtype.kind == "f":
        raise TiepointError(f"{name}: has float pixels, so it can only be depth")
    conversion = _ENCODINGS[encoding][2]
    return pixels if conversion is None else cv2.cvtColor(pixels, conversion)


def to_depth(message: Any, name: object) -> np.ndarray:
    """Integers in the sensor's unit, or floats in metres."""
    if hasattr(message, "encoding"):
        return as_depth(_raw(message, name), name)
    content = message.data.tobytes()
    start = content.find(_PNG, 0, 16)
    if start < 0:
        raise TiepointError(f"{name}: its depth is compressed as {message.format!r}; only PNG can be read")
    stored = as_depth(decode_bytes(content[start:], cv2.IMREAD_UNCHANGED, name), name)
    if encoding_of(message) != "32fc1" or start < 12:
        return stored
    # compressedDepth keeps floats as a / depth + b, with a and b in front of the PNG.
    a, b = struct.unpack_from("<ff", content, 4)
    with np.errstate(divide="ignore"):
        return np.where(stored > 0, a / (stored.astype(np.float32) - b), np.float32(0))


def _unpacked(message: Any, name: object) -> Any:
    """RealSense's recorder packs what PNG cannot hold with zstd, and states the layout as the format."""
    found = re.fullmatch(r"(\w+); zstd; (\d+)x(\d+) step=(\d+)", getattr(message, "format", ""))
    if not found:
        return message
    try:
        data = np.frombuffer(decompress(message.data.tobytes(), "zstd"), np.uint8)
    except OSError:
        raise TiepointError(f"{name}: an image is damaged") from None
    width, height, step = map(int, found.groups()[1:])
    return SimpleNamespace(
        encoding=found[1], width=width, height=height, step=step, data=data, is_bigendian=0
    )


def _raw(message: Any, name: object) -> np.ndarray:
    if encoding_of(message) not in _ENCODINGS:
        raise TiepointError(f"{name}: its encoding {message.encoding!r} cannot be read")
    kind, channels, _ = _ENCODINGS[encoding_of(message)]
    check_size(message.width, message.height, name)
    row_bytes = message.width * channels * np.dtype(kind).itemsize
    step = max(message.step, row_bytes)
    if not 0 < message.height * step <= len(message.data):
        raise TiepointError(f"{name}: an image has too few bytes for {message.width}x{message.height}")
    rows = message.data[: message.height * step].reshape(message.height, step)[:, :row_bytes]
    pixels = np.ascontiguousarray(rows).view((">" if message.is_bigendian else "<") + kind).astype(kind)
    return pixels if channels == 1 else pixels.reshape(message.height, message.width, channels)
