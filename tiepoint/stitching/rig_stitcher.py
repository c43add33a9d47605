"""The default method: calibrate a rig once, then watch the cameras and composite each frame."""

from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path

import numpy as np

from tiepoint.core.camera import Camera
from tiepoint.core.errors import TiepointError
from tiepoint.core.frame import Frame
from tiepoint.core.homography import size_of
from tiepoint.stitching.compositing.agreement import fits
from tiepoint.stitching.compositing.compositor import Compositor
from tiepoint.stitching.compositing.layout import Layout
from tiepoint.stitching.registration.registrar import Registrar
from tiepoint.stitching.results import Stitched
from tiepoint.stitching.rig.backgrounds import backgrounds
from tiepoint.stitching.rig.bumps import BumpWatch
from tiepoint.stitching.rig.calibration import calibrate_rig
from tiepoint.stitching.rig.rig import Rig
from tiepoint.stitching.settings import StitchSettings


class RigStitcher:
    def __init__(
        self,
        frames: Iterable[Frame],
        names: Sequence[str],
        settings: StitchSettings,
        still: bool,
        device: str,
        *,
        rig: Rig | None = None,
        camera: Sequence[Camera] = (),
        weights: str | Path | None = None,
    ) -> None:
        self._checks_fit = rig is not None
        if rig is None:
            if len(camera) not in (0, 1, len(names)):
                raise TiepointError(f"give --camera once, or once for each of the {len(names)} inputs")
            registrar = Registrar(settings.registration, device, weights=weights)
            images = backgrounds(frames, names)
            known = [
                camera[n % len(camera)].fitted(size_of(images[n]), name)
                for n, name in enumerate(names)
                if camera
            ]
            rig = calibrate_rig(names, images, known or None, registrar, settings)
            rig = rig if still else rig.changed(size=[side + side % 2 for side in rig.size])  # For H.264.
        self.layout = Layout(rig)
        painter = None
        if device not in ("auto", "cpu"):
            from tiepoint.core.device import torch_device
            from tiepoint.stitching.compositing.torch_painter import TorchPainter

            painter = TorchPainter(self.layout, torch_device(device))
        self._compositor = Compositor(self.layout, painter)
        self._bumps = [BumpWatch() for _ in rig.views]

    def step(self, time_s: float, images: Mapping[int, np.ndarray]) -> Stitched:
        if self._checks_fit and len(images) == len(self._bumps) and not fits(self.layout, images):
            raise TiepointError(
                "the rig does not fit the inputs: are they in its order, or was a camera moved?"
            )
        self._checks_fit = False
        images = {view: self._bumps[view].steady(time_s, image) for view, image in images.items()}
        panorama = self._compositor.step(images)
        return Stitched(
            panorama, {view: self._bumps[view].state for view in images}, self._compositor.seams_xy
        )
