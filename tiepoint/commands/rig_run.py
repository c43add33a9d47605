"""Calibrate a rig from its inputs' first seconds."""

from collections.abc import Sequence
from pathlib import Path

import numpy as np

from tiepoint.core.camera import Camera
from tiepoint.core.errors import TiepointError
from tiepoint.core.homography import size_of
from tiepoint.sources.inputs import Inputs
from tiepoint.stitching.registration.registrar import Registrar
from tiepoint.stitching.rig.calibration import calibrate_rig
from tiepoint.stitching.rig.rig import Rig
from tiepoint.stitching.settings import StitchSettings

FRAMES, STEP_S = 7, 0.5


def calibrate_inputs(
    inputs: Inputs, cameras: Sequence[Camera], settings: StitchSettings, weights: Path | None, device: str
) -> Rig:
    """`cameras` are the known intrinsics: none, one for all the inputs, or one for each."""
    if len(cameras) not in (0, 1, len(inputs.names)):
        raise TiepointError(f"give --camera once, or once for each of the {len(inputs.names)} inputs")
    images = _backgrounds(inputs)
    known = [
        cameras[n % len(cameras)].fitted(size_of(images[n]), name)
        for n, name in enumerate(inputs.names)
        if cameras
    ]
    registrar = Registrar(settings.registration, weights, device)
    rig = calibrate_rig(inputs.names, images, known or None, registrar, settings)
    return (
        rig if inputs.are_photos else rig.changed(size=[side + side % 2 for side in rig.size])
    )  # For H.264.


def _backgrounds(inputs: Inputs) -> list[np.ndarray]:
    """Each input's median over a few frames, in which walkers vanish."""
    taken: list[list[np.ndarray]] = [[] for _ in inputs.names]
    times = [-np.inf] * len(taken)
    for instant in inputs.instants(needs_all=True):
        for number, image in instant.images.items():
            is_alike = not taken[number] or image.shape == taken[number][0].shape
            if is_alike and len(taken[number]) < FRAMES and instant.time - times[number] >= STEP_S:
                taken[number].append(image)
                times[number] = instant.time
        if all(taken) and max(map(len, taken)) == FRAMES:
            break
    for name, own in zip(inputs.names, taken, strict=True):
        if not own:
            raise TiepointError(f"{name}: has no frame {inputs.span[0]}")
    return [_median(own) for own in taken]


def _median(images: list[np.ndarray]) -> np.ndarray:
    """By a sorting network over whole images, which is many times faster than sorting each pixel."""
    images = list(images)
    for sweep in range(len(images)):
        for low in range(sweep % 2, len(images) - 1, 2):
            pair = images[low : low + 2]
            images[low : low + 2] = np.minimum(*pair), np.maximum(*pair)
    return images[len(images) // 2]
