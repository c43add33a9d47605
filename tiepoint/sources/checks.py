"""Refuse footage that would give a confident but wrong trajectory."""

from dataclasses import replace

import numpy as np

from tiepoint.core.camera import Camera
from tiepoint.core.errors import TiepointError
from tiepoint.core.homography import size_of
from tiepoint.sources.footage import Footage

PLAUSIBLE_M = (0.15, 30.0)
CHECKED_FRAMES = 5


def require_camera(footage: Footage) -> Camera:
    """The intrinsics, at the size of the frames."""
    if footage.camera is None:
        raise TiepointError(f"{footage.path}: its intrinsics are unknown; add a camera.yaml or give --camera")
    return footage.camera.fitted(size_of(footage.frame(footage.span[0]).image), footage.path)


def require_rgbd(footage: Footage) -> Camera:
    shots = [shot for shot in footage.shots or () if shot.depth]
    if not shots:
        raise TiepointError(f"{footage.path}: has no registered depth; it needs folders rgb and depth")
    camera = require_camera(footage)
    if footage.depth_scale is None:
        # Millimetres read as TUM's fifths would look plausible, and shrink the trajectory fivefold.
        raise TiepointError(
            f"{footage.path}: its depth unit is unknown; give depth_scale in camera.yaml,"
            " or cull's --depth-scale"
            " (1000 for millimetres, 5000 for TUM)"
        )
    spread = tuple(shots[:: max(1, len(shots) // CHECKED_FRAMES)])
    frames = list(replace(footage, shots=spread, span=(0, None)).frames())
    known_m = np.concatenate(
        [depth_m[depth_m > 0] for depth_m in (frame.depth_or_zeros() for frame in frames)]
    )
    if not len(known_m):
        raise TiepointError(f"{spread[0].depth}: is all zeros, like the other depth images tried")
    if known_m.max() * footage.depth_scale < 256 or (np.rint(known_m * footage.depth_scale) % 257 == 0).all():
        raise TiepointError(f"{spread[0].depth}: holds 8-bit values, not the sensor's depth")
    if not PLAUSIBLE_M[0] <= np.median(known_m) <= PLAUSIBLE_M[1]:
        raise TiepointError(
            f"{spread[0].depth}: at {footage.depth_scale:g} units per metre"
            f" the scene is {np.median(known_m):.3g} m away; is the depth unit wrong?"
        )
    return camera
