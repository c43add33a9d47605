"""What stitching gives for one frame."""

from collections.abc import Mapping
from dataclasses import dataclass, field

import numpy as np

from tiepoint.core.bit_depth import eight_bit
from tiepoint.core.frame import Frame
from tiepoint.stitching.registration.pairs import Registration

NEWS = {
    "ok": "is in place",
    "missing": "sends no frames: its part is striped",
    "refused": "refuses the user name or password: its part is striped",
    "not found": "has no stream at that address: its part is striped",
    "ended": "has come to its end: its part is striped",
    "resized": "has changed its picture's size, and no longer fits the rig: its part is striped",
    "blank": "shows a blank screen: its part is striped",
    "frozen": "is frozen: its part is striped",
    "realigned": "was bumped, and is realigned",
    "moved": "no longer shows the same scene; if it was moved, calibrate again",
}
"""A camera's states, each with what it says of the camera."""


def why_unused(frame: Frame, number: int) -> str:
    """The state of a camera that gave nothing to stitch."""
    if frame.images[number] is not None:
        return "resized"
    fault = frame.faults[number] if frame.faults else None
    return fault if fault in ("refused", "not found", "ended") else "missing"


@dataclass(frozen=True, eq=False)
class Blend:
    """The steps of a method that registers and blends each frame.

    `reference_from_view` is (V, 3, 3), `pairs` are those registered in this frame, by the views' numbers,
    `image` is the plain blend, and `ghosts` is the mask of what was painted out of it, if the method does so.
    """

    reference_from_view: np.ndarray
    pairs: Mapping[tuple[int, int], Registration]
    image: np.ndarray
    overlap_px: int
    ghosts: np.ndarray | None


@dataclass(frozen=True, eq=False)
class Layer:
    """One photo as the panorama shows it: a BGR `image`, its `mask`, and their top left `corner`."""

    image: np.ndarray
    mask: np.ndarray
    corner: tuple[int, int]


@dataclass(frozen=True, eq=False)
class Stitched:
    """One frame's panorama.

    Attributes:
        panorama: (H, W, 3) BGR, black outside the picture. It is uint16 if any image was.
        states: Each camera's state, by its place among the frame's images.
        views: The images that it was made of, by their places, with any bump taken out.
        seams_xy: (N, 2) points along the seams, in the panorama's pixels.
    """

    panorama: np.ndarray
    states: Mapping[int, str]
    views: Mapping[int, np.ndarray]
    seams_xy: np.ndarray = field(default_factory=lambda: np.empty((0, 2)))
    blend: Blend | None = None
    time_s: float = 0.0
    index: int = 0
    is_full_turn: bool = False

    @property
    def frame(self) -> Frame:
        """The panorama as the next job takes it."""
        return Frame(self.time_s, [eight_bit(self.panorama)], index=self.index, wraps=self.is_full_turn)

    @property
    def ghost_px(self) -> int:
        """How many pixels were painted out."""
        return 0 if self.blend is None or self.blend.ghosts is None else int(self.blend.ghosts.sum())
