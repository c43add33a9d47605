"""One instant's pixels, as every job takes them."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from functools import cached_property

import cv2
import numpy as np

from tiepoint.core.bit_depth import GreyLevels
from tiepoint.core.camera import Camera
from tiepoint.core.detections import Detections
from tiepoint.core.errors import TiepointError
from tiepoint.core.keypoints import Keypoints
from tiepoint.core.pixels import Size, size_of


@dataclass(frozen=True, eq=False)
class Frame:
    """What one or more cameras saw at one instant.

    Args:
        time_s: The instant in seconds, on any clock that does not run backwards.
        images: An image for each camera, the left one first: (H, W, 3) BGR or (H, W) grey, uint8.
            uint16 is read at the range that it uses, and only stitching keeps all its bits. Stitching also
            takes None for a camera that has no picture now.
        depth_m: (H, W) floats in metres, registered to the first image. 0, NaN and infinity are unknown.
        imu: (N, 7) samples since the frame before, in order: the time in seconds, the rate of turn in rad/s
            about x, y and z, and the acceleration in m/s² with gravity, in the IMU's own axes.
        index: Its number in its source, from 0.
        name: The first image's file name, if it has one.
        camera: Its own calibration, in a source whose calibration changes from frame to frame.
        detections: The objects in each image, if they are known. A job then runs no detector.
        keypoints: The keypoints of each image, if they are known.
        wraps: Whether the image is a full turn, whose right edge continues at its left.
        faults: Of a live rig's frame, for each image None or why it is missing: "connecting", "refused",
            "not found" or "lost".
        taken_at: Of a live frame, the Unix time at which its oldest picture left its camera.

    Example:
        >>> frame = Frame(0.5, [np.zeros((480, 640), np.uint8)], depth_m=np.full((480, 640), 2.0))
        >>> frame.image.shape, frame.size
        ((480, 640, 3), (640, 480))
    """

    time_s: float
    images: Sequence[np.ndarray | None]
    depth_m: np.ndarray | None = None
    imu: np.ndarray | None = field(default=None, kw_only=True)
    index: int = field(default=0, kw_only=True)
    name: str | None = field(default=None, kw_only=True)
    camera: Camera | None = field(default=None, kw_only=True)
    detections: Sequence[Detections] | None = field(default=None, kw_only=True)
    keypoints: Sequence[Keypoints] | None = field(default=None, kw_only=True)
    wraps: bool = field(default=False, kw_only=True)
    faults: Sequence[str | None] | None = field(default=None, kw_only=True)
    taken_at: float | None = field(default=None, kw_only=True)

    def __post_init__(self) -> None:
        if not isinstance(self.images, list | tuple) or not self.images:
            raise TiepointError("a frame takes a list of images, as in Frame(time_s, [image])")
        if not np.isfinite(self.time_s):
            raise TiepointError(f"a frame's time must be a number of seconds, not {self.time_s}")
        images = [None if image is None else as_bgr(image) for image in self.images]
        object.__setattr__(self, "images", images)
        if self.depth_m is not None:
            object.__setattr__(self, "depth_m", _as_depth(self.depth_m, self.size))
        if self.imu is not None:
            object.__setattr__(self, "imu", _as_imu(self.imu))

    @property
    def views(self) -> list[np.ndarray]:
        """Every camera's image as uint8 BGR, for a job that needs them all."""
        return list(self._in_eight_bits)

    @cached_property
    def _in_eight_bits(self) -> list[np.ndarray]:
        return GreyLevels()(self._all_images())

    def _all_images(self) -> list[np.ndarray]:
        images = [image for image in self.images if image is not None]
        if len(images) < len(self.images):
            raise TiepointError(f"the frame at {self.time_s:.3f} s lacks a camera's image")
        return images

    @property
    def image(self) -> np.ndarray:
        """The first camera's."""
        return self.views[0]

    @property
    def size(self) -> Size:
        """The first image's width and height."""
        return size_of(self._all_images()[0])

    def depth_or_zeros(self) -> np.ndarray:
        return np.zeros(self.size[::-1], np.float32) if self.depth_m is None else self.depth_m

    def require_size(self, size: Size) -> None:
        """For a job that carries pixel positions from one frame to the next."""
        for width, height in map(size_of, self._all_images()):
            if (width, height) != size:
                name = self.name or f"frame {self.index}"
                raise TiepointError(f"{name} is {width}x{height}, not {size[0]}x{size[1]}")


def as_bgr(image: np.ndarray) -> np.ndarray:
    """A caller's grey or BGR array as contiguous (H, W, 3)."""
    image = np.ascontiguousarray(image)
    if image.dtype not in (np.uint8, np.uint16):
        raise TiepointError(f"an image must be uint8, not {image.dtype}")
    if not image.size or image.ndim < 2 or image.shape[2:] not in ((), (1,), (3,)):
        raise TiepointError(f"an image must be (H, W) grey or (H, W, 3) BGR, not {image.shape}")
    return image if image.shape[2:] == (3,) else cv2.cvtColor(image, cv2.COLOR_GRAY2BGR)


def _as_depth(depth_m: np.ndarray, size: Size) -> np.ndarray:
    """float32, with 0 for every spelling of unknown."""
    depth_m = np.asarray(depth_m)
    if depth_m.dtype.kind != "f":
        raise TiepointError(f"depth_m must be floats in metres, not {depth_m.dtype}; divide it by its unit")
    if depth_m.shape != size[::-1]:
        raise TiepointError(f"depth_m is {depth_m.shape}, but its image is {size[::-1]}")
    depth_m = np.ascontiguousarray(depth_m, np.float32)
    if depth_m.min() >= 0 and depth_m.max() < np.inf:
        return depth_m
    return np.where((depth_m > 0) & (depth_m < np.inf), depth_m, np.float32(0))


def _as_imu(samples: np.ndarray) -> np.ndarray:
    """float64, in which a time since 1970 keeps its microseconds."""
    layout = "imu takes (N, 7) numbers: the time, rad/s about x, y and z, and m/s² along them"
    try:
        samples = np.array(samples, np.float64) if len(samples) else np.empty((0, 7))
    except (TypeError, ValueError):
        raise TiepointError(layout) from None
    if samples.shape[1:] != (7,):
        raise TiepointError(f"{layout}, not {samples.shape}")
    if not np.isfinite(samples).all():
        raise TiepointError("imu holds NaN or infinity")
    if (np.diff(samples[:, 0]) < 0).any():
        raise TiepointError("imu's samples must be in order of time")
    return samples
