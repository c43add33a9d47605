"""Turn the cameras' pictures into the views that are watched, and judge each camera."""

import logging
from collections.abc import Mapping, Sequence
from concurrent.futures import Future, ThreadPoolExecutor
from dataclasses import dataclass

import numpy as np

from tiepoint.core.bit_depth import eight_bit
from tiepoint.core.camera import Camera
from tiepoint.core.errors import TiepointError
from tiepoint.core.frame import Frame
from tiepoint.core.pixels import Size, size_of
from tiepoint.stitching.rig.bumps import BumpWatch
from tiepoint.stitching.rig.health import CLOCK_MARGIN, FreezeWatch, is_blank
from tiepoint.stitching.rig.rig import Rig
from tiepoint.stitching.stitcher import Stitcher

SOUND = ("ok", "realigned")
FREEZE_ROWS = 120
RETRY_S = 20.0
_log = logging.getLogger("tiepoint")


@dataclass(frozen=True, eq=False)
class Viewed:
    """One view at one instant.

    Attributes:
        picture: None while it has none.
        is_usable: Whether the picture shows the scene as it is now, in the pixels that were set up.
        images: Its cameras' own pictures, where they are sound.
        states: Each of its cameras' state.
        rig: A panorama's.
    """

    picture: np.ndarray | None
    is_usable: bool
    images: Mapping[str, np.ndarray]
    states: Mapping[str, str]
    rig: Rig | None = None


class OneCamera:
    """`size` is that at which its marks were set, if an earlier run knew it."""

    def __init__(self, name: str, size: Size | None, was_frozen: bool) -> None:
        self._name = name
        self._size = size
        self._freeze = FreezeWatch(was_frozen)
        self._bumps = BumpWatch()
        self._given: np.ndarray | None = None
        self._copy = np.empty(0)
        self._viewed = Viewed(None, False, {}, {})

    def step(self, time_s: float, images: Sequence[np.ndarray | None], faults: Sequence[str]) -> Viewed:
        """A slower camera's picture stands in several frames, and is judged and looked at once."""
        [image] = images
        if image is None:
            self._viewed = Viewed(None, False, {}, {self._name: faults[0]})
        elif image is not self._given or not np.array_equal(image, self._copy):
            self._copy = image.copy()  # The caller may reuse its buffer.
            self._viewed = self._judge(time_s, eight_bit(self._copy))
        self._given = image
        return self._viewed

    def _judge(self, time_s: float, image: np.ndarray) -> Viewed:
        if is_blank(image):
            return Viewed(image, False, {}, {self._name: "blank"})
        self._size = self._size or size_of(image)
        if size_of(image) != self._size:
            return Viewed(image, False, {}, {self._name: "resized"})
        stride = len(image) // FREEZE_ROWS + 1
        margin = round(CLOCK_MARGIN * len(image))
        self._freeze.step(time_s, image[margin : len(image) - margin : stride, ::stride, 1])
        if self._freeze.is_frozen():
            return Viewed(image, False, {}, {self._name: "frozen"})
        self._bumps.check(time_s, image)
        image = self._bumps.steady(image)
        # Nightfall or a crowd also makes a view unrecognisable, so one that has "moved" is still watched.
        return Viewed(
            image, not self._freeze.has_halted, {self._name: image}, {self._name: self._bumps.state}
        )


class Panorama:
    """Cameras that stand together. Without a `rig`, it calibrates when all of them first show a picture.

    A `patient` one does so beside the frames, and tries again after a failure, which otherwise is raised.
    """

    def __init__(
        self, name: str, members: Sequence[str], lenses: Sequence[Camera], rig: Rig | None, patient: bool
    ) -> None:
        self._name = name
        self._members = members
        self._lenses = lenses
        self._rig = rig
        self._is_patient = patient
        self._making: Future[Stitcher] | None = None
        self._retry_s = -np.inf
        self._fault = ""

    def step(self, time_s: float, images: Sequence[np.ndarray | None], faults: Sequence[str]) -> Viewed:
        try:
            if stitcher := self._stitcher(time_s, images):
                return self._stitch(stitcher, Frame(time_s, images), faults)
        except TiepointError as error:
            if not self._is_patient:
                raise TiepointError(f"panorama {self._name}: {error}") from None
            if str(error) != self._fault:
                _log.warning("panorama %s: %s", self._name, error)
            self._fault = str(error)
            self._making = None
            self._retry_s = time_s + RETRY_S
        waiting = "connecting" if self._making and not self._fault else "unjoined"
        states = [fault if image is None else waiting for image, fault in zip(images, faults, strict=True)]
        return Viewed(None, False, {}, dict(zip(self._members, states, strict=True)))

    def _stitcher(self, time_s: float, images: Sequence[np.ndarray | None]) -> Stitcher | None:
        shown = [image for image in images if image is not None and (self._making or not is_blank(image))]
        if self._making is None and time_s >= self._retry_s and (self._rig or len(shown) == len(images)):
            worker = ThreadPoolExecutor(1)
            self._making = worker.submit(self._make, [image.copy() for image in shown])
            worker.shutdown(wait=not self._is_patient)
        return self._making.result() if self._making and self._making.done() else None

    def _make(self, images: list[np.ndarray]) -> Stitcher:
        if self._rig:
            return Stitcher.from_rig(self._rig, names=self._members)
        return Stitcher.calibrate(images, camera=self._lenses, names=self._members)

    def _stitch(self, stitcher: Stitcher, frame: Frame, faults: Sequence[str]) -> Viewed:
        stitched = stitcher.step(frame)
        states = {
            self._members[number]: faults[number] if frame.images[number] is None else state
            for number, state in stitched.states.items()
        }
        images = {self._members[number]: eight_bit(image) for number, image in stitched.views.items()}
        return Viewed(eight_bit(stitched.panorama), bool(images), images, states, stitcher.rig)
