"""Stitch photos, or the frames of fixed cameras, into panoramas."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import replace
from itertools import chain
from pathlib import Path
from typing import Any, Protocol, Self, runtime_checkable

import numpy as np

from tiepoint.core.bit_depth import spare_bits
from tiepoint.core.camera import Camera
from tiepoint.core.errors import TiepointError
from tiepoint.core.frame import Frame
from tiepoint.core.keypoints import Keypoints
from tiepoint.core.methods import Method, MethodTable
from tiepoint.core.perception import Perception, Recorded
from tiepoint.core.pixels import size_of
from tiepoint.core.scores import Scores
from tiepoint.stitching.compositing.agreement import agreement
from tiepoint.stitching.compositing.layout import Layout
from tiepoint.stitching.results import Layer, Stitched, why_unused
from tiepoint.stitching.rig.delays import MOST_DELAY_S, delayed
from tiepoint.stitching.rig.offsets import OffsetMeter
from tiepoint.stitching.rig.rig import Rig
from tiepoint.stitching.settings import BlendSettings, DeghostSettings, RigSettings, StitchSettings

LOOK_AHEAD_S = 12.0

Images = Mapping[int, np.ndarray]
"""The pictures that there are, by their views' places in the rig."""


class StitchMethod(Protocol):
    """Its factory takes its settings, frames to calibrate on, and the inputs' names."""

    layout: Layout
    measures_offsets: bool

    def step(self, time_s: float, images: Images) -> Stitched:
        """`states` and `views` are of the given images, by their places in the rig."""


@runtime_checkable
class Layered(Protocol):
    def layer(self, view: int, image: np.ndarray) -> Layer:
        """A view of the last step, by its place in the rig."""


METHODS = MethodTable(
    {
        "default": Method(
            "tiepoint.stitching.rig_stitcher:RigStitcher",
            RigSettings,
            ("still", "device", "rig", "camera", "mask", "weights", "extractor", "focals_px"),
        ),
        "paper": Method("tiepoint.papers.stitching.stitcher:paper", DeghostSettings, ("device", "weights")),
        "hardnet": Method("tiepoint.papers.stitching.stitcher:hardnet", BlendSettings, ("device", "weights")),
        "sift": Method("tiepoint.papers.stitching.stitcher:sift", BlendSettings),
    }
)


class Stitcher:
    """Makes a panorama of each frame. `calibrate` finds where the cameras point, and `from_rig` is told.

    Attributes:
        rig: Where each camera lies in the panorama. `write_rig` keeps it for `from_rig`.

    Example:
        >>> wall = np.random.default_rng(0).integers(0, 256, (50, 100), np.uint8).repeat(4, 0).repeat(4, 1)
        >>> left, right = wall[:, :280], wall[:, 120:]
        >>> stitcher = Stitcher.calibrate([left, right])
        >>> result = stitcher.step(Frame(0.0, [left, right]))
        >>> round(result.panorama.shape[1], -2), result.states
        (400, {0: 'ok', 1: 'ok'})
    """

    def __init__(self, method: StitchMethod, names: Sequence[str], about: Mapping[str, Any]) -> None:
        self.rig = method.layout.rig
        self.layout = method.layout
        self.about = dict(about)
        self.perception = Perception()
        self._method = method
        self._names = names
        self._agreement: Scores = {}
        self._spare_bits = 16
        self._count = 0
        self._meter = OffsetMeter(self.layout) if method.measures_offsets else None

    @classmethod
    def calibrate(
        cls,
        views: Sequence[np.ndarray] | Iterable[Frame],
        *,
        method: str = "default",
        settings: StitchSettings | None = None,
        camera: Camera | Sequence[Camera] | None = None,
        focals_px: Sequence[float | None] = (),
        masks: Sequence[np.ndarray | None] = (),
        names: Sequence[str] | None = None,
        weights: str | Path | None = None,
        extractor: Recorded[Keypoints] | None = None,
        still: bool = False,
        device: str = "auto",
    ) -> Self:
        """Find where the views lie in one panorama.

        Args:
            views: An image of each camera, (H, W, 3) BGR or (H, W) grey, uint8 or uint16. Or frames, such
                as a source's, of which it reads the first seconds, to see past people who walk by.
            method: `default`, `paper`, `hardnet` or `sift`.
            camera: Intrinsics, for all the views or for each. Without them the lens is estimated.
            focals_px: Rough focal lengths, such as EXIF's, from which that estimate starts.
            masks: (H, W) uint8, for all the views or for each. What is 0 is neither matched nor shown.
            names: The inputs' names, for the rig and for messages.
            weights: A descriptor's safetensors file. `paper` needs one.
            extractor: The default's keypoints of these views, from an earlier stage's table.
            still: For photos, which are blended in several bands, and not watched as cameras are.

        A view that overlaps no other raises `TiepointError`, unless `settings.leave_out`.
        """
        settings = settings or StitchSettings()
        first, frames = _as_frames(views)
        if len(first.images) < 2:
            raise TiepointError("stitching needs at least two inputs")
        names = names or [f"view {number + 1}" for number in range(len(first.images))]
        cameras = [camera] if isinstance(camera, Camera) else camera or None
        made = _made(
            method,
            settings,
            frames,
            names,
            still,
            device,
            camera=cameras,
            mask=masks or None,
            weights=weights,
            extractor=extractor,
            **METHODS[method].offered(focals_px=focals_px),
        )
        return cls(made, names, {"method": method, "settings": settings.model_dump()})

    @classmethod
    def from_rig(
        cls,
        rig: Rig,
        *,
        method: str = "default",
        settings: StitchSettings | None = None,
        masks: Sequence[np.ndarray | None] = (),
        names: Sequence[str] | None = None,
        still: bool = False,
        device: str = "auto",
    ) -> Self:
        """With a saved rig, from `read_rig`. `step` refuses a first frame that it plainly does not fit."""
        settings = settings or StitchSettings()
        names = names or [f"view {number + 1}" for number in range(rig.views[-1].number + 1)]
        _require_inputs(rig, len(names))
        made = _made(method, settings, iter(()), names, still, device, rig=rig, mask=masks or None)
        return cls(made, names, {"method": method, "settings": settings.model_dump()})

    @property
    def covered(self) -> np.ndarray:
        """(H, W) uint8: 255 where the panorama has a picture, and else 0."""
        return self.layout.covered_px[: self.rig.size[1], : self.rig.size[0]]

    @property
    def offsets_s(self) -> dict[int, float]:
        """What was measured so far: the seconds to add to each input's times, by its place in a frame."""
        return self._meter.offsets_s if self._meter else {}

    def measure_offsets(self, frames: Iterable[Frame]) -> None:
        """Read a recording's first seconds, so that `synchronise` can correct it from its first frame."""
        if self._meter is None:
            return
        start_s = np.inf
        for frame in frames:
            self._meter.add(frame)
            start_s = min(start_s, frame.time_s)
            if self._meter.is_done or frame.time_s - start_s > LOOK_AHEAD_S:
                break
        self._meter.conclude()

    def synchronise(
        self, frames: Iterable[Frame], offsets_s: Sequence[float] | None = None
    ) -> Iterator[Frame]:
        """The frames, with the cameras that are ahead held back.

        `offsets_s` says how much later each input started. Without it, they are measured from the motion in
        the overlaps, and corrected from the moment that they are known.
        """
        if offsets_s is not None and len(offsets_s) != len(self._names):
            raise TiepointError(f"`offset` needs a number for each of the {len(self._names)} inputs")
        if offsets_s is not None and not np.ptp(offsets_s) <= MOST_DELAY_S:
            raise TiepointError(f"`offset`: the inputs may be {MOST_DELAY_S:g} s apart; cut the files first")

        def offsets_of(frame: Frame) -> dict[int, float]:
            _require_inputs(self.rig, len(frame.images))
            if offsets_s is not None:
                return dict(enumerate(offsets_s))
            if self._meter:
                self._meter.add(frame)
            return self.offsets_s

        return delayed(frames, offsets_of)

    def step(self, frame: Frame) -> Stitched:
        """`frame.images` are in the order of calibration, with None for a camera that has no picture."""
        images = self._rig_images(frame)
        # The darkest of a video's frames must not be taken for one of fewer bits.
        spare = self._spare_bits = min(self._spare_bits, spare_bits(images.values()) if images else 16)
        images = _at_one_depth(images, spare)
        result = self._method.step(frame.time_s, images)
        if not self._agreement and list(result.states.values()).count("ok") == len(self.rig.views):
            self._agreement = agreement(self.layout, images)
        self._count += 1
        states = {
            view.number: result.states.get(place) or why_unused(frame, view.number)
            for place, view in enumerate(self.rig.views)
        }
        panorama = result.panorama >> spare if spare and result.panorama.itemsize > 1 else result.panorama
        views = {self.rig.views[place].number: image for place, image in result.views.items()}
        return replace(
            result,
            panorama=panorama,
            states=states,
            views=views,
            time_s=frame.time_s,
            index=frame.index,
            is_full_turn=self.rig.is_full_turn,
        )

    def layers(self, result: Stitched) -> Iterator[tuple[int, Layer]]:
        """The last step's photos, warped but not joined, each with its place among the inputs."""
        if not isinstance(self._method, Layered):
            raise TiepointError("`layers` need the default `method`")
        for place, view in enumerate(self.rig.views):
            if view.number in result.views:
                yield view.number, self._method.layer(place, result.views[view.number])

    def finish(self) -> Scores:
        """How well the views agreed in the first frame that had them all, and the number of `frames`."""
        return self._agreement | {"frames": self._count}

    def _rig_images(self, frame: Frame) -> dict[int, np.ndarray]:
        """A picture of the wrong size is refused at first. Later it is left out, so a recording goes on."""
        _require_inputs(self.rig, len(frame.images))
        images = {}
        for place, view in enumerate(self.rig.views):
            image = frame.images[view.number]
            if image is not None and size_of(image) == view.size:
                images[place] = image
            elif image is not None and not self._count:
                size = "x".join(map(str, view.size))
                raise TiepointError(f"{self._names[view.number]}: is not {size}, as it is in the rig")
        return images


def _made(
    method: str,
    settings: StitchSettings,
    frames: Iterable[Frame],
    names: Sequence[str],
    still: bool,
    device: str,
    **options: Any,
) -> StitchMethod:
    """Settings that shape the panorama are refused by a method that would ignore them."""
    METHODS.refuse_strays(
        method,
        leave_out=settings.leave_out or None,
        crop=settings.crop or None,
        projection=settings.projection,
        centre=settings.centre,
        horizon=settings.horizon,
        exposure=settings.exposure,
        scale=None if settings.scale == 1 else settings.scale,
    )
    return METHODS.make(
        method, settings, frames, names, **METHODS[method].offered(still=still, device=device), **options
    )


def _require_inputs(rig: Rig, count: int) -> None:
    if count <= rig.views[-1].number:
        raise TiepointError(f"the rig is for {rig.views[-1].number + 1} inputs, not {count}")


def _as_frames(views: Sequence[np.ndarray] | Iterable[Frame]) -> tuple[Frame, Iterator[Frame]]:
    """The first frame, and all of them."""
    rest: Iterator[Any] = iter(views)
    first = next(rest, None)
    if first is None:
        raise TiepointError("stitching needs at least two inputs")
    if not isinstance(first, Frame):
        first = Frame(0.0, [first, *rest])
    return first, chain([first], rest)


def _at_one_depth(images: dict[int, np.ndarray], spare: int) -> dict[int, np.ndarray]:
    """If any image has 16 bits, all of them, filling that range."""
    if all(image.dtype == np.uint8 for image in images.values()):
        return images
    return {
        place: image << spare if image.dtype == np.uint16 else image * np.uint16(257)
        for place, image in images.items()
    }
