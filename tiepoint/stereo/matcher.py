"""Match stereo pairs, and range the objects in them."""

from collections.abc import Iterable
from dataclasses import replace
from itertools import islice
from typing import Any, Protocol

from tiepoint.core.camera import Camera
from tiepoint.core.detections import Detections
from tiepoint.core.errors import TiepointError
from tiepoint.core.frame import Frame
from tiepoint.core.methods import Method, MethodTable
from tiepoint.core.perception import AnyDetector, AnyExtractor, Perception
from tiepoint.features.pair_check import MisalignedPairError
from tiepoint.stereo.results import StereoMatches
from tiepoint.stereo.settings import ClassFilterSettings, EpipolarSettings, StereoSettings

LOOK_AHEAD = 6


class StereoMethod(Protocol):
    extractor: AnyExtractor | None
    """None for a method that chooses its own points."""
    views: int | None
    """How many views it needs the objects of, or None for both."""

    def look_ahead(self, frames: Iterable[Frame]) -> None:
        """Learn what the first frames show of the calibration."""

    def step(self, frame: Frame) -> StereoMatches:
        """The frame has two images, their detections, and its calibration if there is one."""


METHODS = MethodTable(
    {
        "default": Method("tiepoint.stereo.epipolar:EpipolarMatcher", EpipolarSettings, ("dense",)),
        "paper": Method("tiepoint.papers.class_filter:ClassFilter", ClassFilterSettings, ("extractor",)),
        "plain": Method("tiepoint.papers.class_filter:PlainMatcher", ClassFilterSettings, ("extractor",)),
    }
)


class StereoMatcher:
    """Matches points between the two images of each frame, and measures the objects that a detector finds.

    Args:
        camera: A pair's calibration. Raw images are rectified with it, and objects get distances.
            Without it the images must be rectified already.
        detector: Any callable from a list of images to a `Detections` for each. Without one there are
            matches and no objects.
        method: `default`, `paper` or `plain`.
        extractor: Replaces ORB, in the methods that match descriptors.
        is_timed: False where the frames' times are made up. Objects then get no speed.
        dense: Whether results carry every pixel's `disparity`, and with a calibration its `depth_m`.

    A first pair that is swapped or not rectified raises `TiepointError`. A later one, such as under a
    wiper, gives an empty result with a `refusal`.

    Example:
        >>> import numpy as np
        >>> wall = np.random.default_rng(0).integers(0, 256, (120, 330), np.uint8)
        >>> found = StereoMatcher().step(Frame(0.0, [wall[:, :-10], wall[:, 10:]]))
        >>> round(float(np.median(found.left_xy[:, 0] - found.right_xy[:, 0])))
        10
    """

    def __init__(
        self,
        camera: Camera | None = None,
        detector: AnyDetector | None = None,
        *,
        method: str = "default",
        settings: StereoSettings | None = None,
        extractor: AnyExtractor | None = None,
        is_timed: bool = True,
        dense: bool = False,
    ) -> None:
        if camera and not camera.right:
            raise TiepointError("the calibration is for one camera, but distances need both")
        settings = settings or StereoSettings()
        self._camera = camera
        self._method: StereoMethod = METHODS.make(
            method, settings, is_timed, extractor=extractor, dense=dense or None
        )
        self._has_begun = False
        self.perception = Perception(
            detector, self._method.extractor, batch=settings.detector.batch, views=self._method.views
        )
        self.about: dict[str, Any] = {
            "method": method,
            **self.perception.about,
            **({"camera": camera.model_dump()} if camera else {}),
            "settings": settings.model_dump(exclude={"detector": {"model"}}),
        }

    def look_ahead(self, frames: Iterable[Frame]) -> None:
        """Read a recording's first frames, so that a camera that has turned is corrected from the first."""
        if self._camera:
            self._method.look_ahead(
                replace(frame, camera=self._camera) for frame in islice(frames, LOOK_AHEAD)
            )

    def step(self, frame: Frame) -> StereoMatches:
        """`frame.images` are the left view and the right one."""
        if len(frame.images) != 2:
            raise TiepointError(f"stereo matching needs two images in a frame, not {len(frame.images)}")
        frame.require_size(frame.size)
        frame = self.perception(frame)
        frame = replace(
            frame, camera=self._camera or frame.camera, detections=frame.detections or [Detections.none()] * 2
        )
        try:
            found = self._method.step(frame)
        except MisalignedPairError as error:
            if self._has_begun:
                return StereoMatches.none(str(error))
            raise TiepointError(f"{frame.name or f'frame {frame.index}'}: {error}") from None
        self._has_begun = True
        return found

    def finish(self) -> None:
        """Each pair's result is final as it comes."""
