"""The default method: calibrate a rig once, then watch the cameras and composite each frame."""

import logging
from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path
from typing import TypeVar

import numpy as np

from tiepoint.core.camera import Camera
from tiepoint.core.errors import TiepointError
from tiepoint.core.frame import Frame
from tiepoint.core.keypoints import Keypoints, to_grey
from tiepoint.core.perception import Recorded
from tiepoint.core.pixels import Size, size_of
from tiepoint.runtime.device import check_device, torch_device
from tiepoint.stitching.compositing.agreement import fits
from tiepoint.stitching.compositing.compositor import Compositor
from tiepoint.stitching.compositing.crop import cropped
from tiepoint.stitching.compositing.layout import Layout
from tiepoint.stitching.compositing.photos import PhotoCompositor
from tiepoint.stitching.results import Layer, Stitched
from tiepoint.stitching.rig.backgrounds import backgrounds
from tiepoint.stitching.rig.bumps import BumpWatch
from tiepoint.stitching.rig.framing import place_of
from tiepoint.stitching.rig.health import HealthWatch
from tiepoint.stitching.rig.rig import Rig
from tiepoint.stitching.settings import RigSettings

MISFIT = "the rig does not fit the inputs: are they in its order, or was a camera moved?"
Value = TypeVar("Value")
_log = logging.getLogger("tiepoint")


class RigStitcher:
    def __init__(
        self,
        settings: RigSettings,
        frames: Iterable[Frame],
        names: Sequence[str],
        *,
        still: bool,
        device: str,
        rig: Rig | None = None,
        camera: Sequence[Camera] = (),
        mask: Sequence[np.ndarray | None] = (),
        weights: str | Path | None = None,
        extractor: Recorded[Keypoints] | None = None,
        focals_px: Sequence[float | None] = (),
    ) -> None:
        masks = _for_each(mask, names, "`mask`")
        self._checks_fit = rig is not None
        if rig is None:
            cameras = _for_each(camera, names, "`camera`")
            focals = _for_each(focals_px, names, "`focals_px`")
            rig = _calibrated(
                frames, names, masks, cameras, focals, settings, still, weights, device, extractor
            )
        elif settings.projection not in (None, rig.projection):
            raise TiepointError(f"the rig is a {rig.projection}; calibrate again for another `projection`")
        elif settings.centre or settings.horizon:
            raise TiepointError("a rig has its own `centre` and `horizon`; calibrate again for others")
        elif settings.scale:
            rig = rig.scaled(settings.scale)
        kept = {
            place: own
            for place, view in enumerate(rig.views)
            if (own := _checked(masks[view.number], view.size, names[view.number])) is not None
        }
        self.layout = Layout(cropped(Layout(rig, kept)) if settings.crop else rig, kept)
        self.measures_offsets = not still
        self._still = still
        self._compositor = _compositor(self.layout, settings, still, device)
        self._bumps = [BumpWatch() for _ in rig.views]
        self._health = HealthWatch(self.layout)
        self._has_begun = False

    def step(self, time_s: float, images: Mapping[int, np.ndarray]) -> Stitched:
        for view in () if self._still else images.keys() - self._health.faults.keys():
            self._bumps[view].check(time_s, images[view])
        images = {view: self._bumps[view].steady(image) for view, image in images.items()}
        small = {view: self.layout.shrink(view, image) for view, image in images.items()}
        if not self._still:
            self._health.step(time_s, small)
        sound = {view: image for view, image in images.items() if view not in self._health.faults}
        self._check_fit({view: small[view] for view in sound})
        panorama = self._compositor.step(sound, small, self._health.stale)
        states = {view: self._bumps[view].state for view in sound} | self._health.faults
        return Stitched(panorama, states, sound, self._compositor.seams_xy)

    def layer(self, view: int, image: np.ndarray) -> Layer:
        if not isinstance(self._compositor, PhotoCompositor):
            raise TiepointError("`layers` are for photos")
        return self._compositor.layer(view, image)

    def _check_fit(self, small: Mapping[int, np.ndarray]) -> None:
        """Once all the cameras show. A recording that has begun goes on."""
        if self._checks_fit and len(small) == len(self._bumps):
            self._checks_fit = False
            if not fits(self.layout, small):
                if not self._has_begun:
                    raise TiepointError(MISFIT)
                _log.warning(MISFIT)
        self._has_begun = True


def _calibrated(
    frames: Iterable[Frame],
    names: Sequence[str],
    masks: Sequence[np.ndarray | None],
    cameras: Sequence[Camera | None],
    focals_px: Sequence[float | None],
    settings: RigSettings,
    still: bool,
    weights: str | Path | None,
    device: str,
    extractor: Recorded[Keypoints] | None,
) -> Rig:
    from tiepoint.stitching.registration.registrar import Registrar
    from tiepoint.stitching.rig.calibration import calibrate_rig

    registrar = Registrar(settings.registration, device, weights=weights)
    images = backgrounds(frames, names, still)
    sizes = [size_of(image) for image in images]
    known = [own.fitted(size, name) for own, size, name in zip(cameras, sizes, names, strict=True) if own]
    masks = list(map(_checked, masks, sizes, names))
    rig = calibrate_rig(names, images, masks, known or None, registrar, settings, still, extractor, focals_px)
    return (
        rig
        if still
        else rig.reframed(1, (0, 0), (rig.size[0] + rig.size[0] % 2, rig.size[1] + rig.size[1] % 2))
    )


def _for_each(values: Sequence[Value], names: Sequence[str], option: str) -> Sequence[Value | None]:
    if len(values) not in (0, 1, len(names)):
        raise TiepointError(f"give {option} once, or once for each of the {len(names)} inputs")
    return [values[number % len(values)] if values else None for number in range(len(names))]


def _checked(mask: np.ndarray | None, size: Size, name: str) -> np.ndarray | None:
    """The mask as 0 and 1."""
    if mask is None:
        return None
    if size_of(mask) != size:
        raise TiepointError(
            f"{name}: is {size[0]}x{size[1]}, but its mask is {mask.shape[1]}x{mask.shape[0]}"
        )
    if not mask.any():
        raise TiepointError(f"{name}: its mask is all black, which hides everything")
    return (to_grey(mask) > 0).view(np.uint8)


def _compositor(layout: Layout, settings: RigSettings, still: bool, device: str) -> Compositor:
    if still:
        reference = place_of(layout.rig.views, settings.exposure, "exposure") if settings.exposure else None
        return PhotoCompositor(layout, reference)
    if settings.exposure:
        raise TiepointError("`exposure` is for photos")
    if check_device(device) in ("auto", "cpu"):
        return Compositor(layout)
    from tiepoint.stitching.compositing.torch_painter import TorchPainter

    return Compositor(layout, TorchPainter(layout, torch_device(device)))
