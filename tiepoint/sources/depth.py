"""Stored depth as metres, and the refusal of depth that would give a confident but wrong result."""

from collections.abc import Callable, Iterator
from itertools import islice
from typing import NamedTuple

import numpy as np

from tiepoint.core.errors import TiepointError
from tiepoint.sources.capture import Capture, Read, spread_over

UNKNOWN = 65535  # Beside 0: some sensors write their largest value where they measured nothing.
PLAUSIBLE_M = (0.01, 30.0)
USUAL_FROM_M = 0.15  # Only close-range sensors see nearer scenes.
SAMPLED_FRAMES = 5
SEARCHED_FRAMES = 60


class Samples(NamedTuple):
    """Known values from a few depth images, and the name of one of those."""

    values: np.ndarray
    name: object


def in_metres(stored: np.ndarray, scale: float) -> np.ndarray:
    depth_m = stored.astype(np.float32)
    depth_m[depth_m == UNKNOWN] = 0
    depth_m /= np.float32(scale)
    return depth_m


def sample(read: Read, length: int | None, start: int, name: object) -> Samples:
    found = []
    for capture in _spread(read, length, start):
        if capture.depth is not None:
            stored = capture.depth.ravel()[::7]
            found.append(stored[np.isfinite(stored) & (stored > 0) & (stored != UNKNOWN)])
            name = capture.files[-1] if capture.files else name
        if sum(map(np.any, found)) == SAMPLED_FRAMES:
            break
    if not found:
        raise TiepointError(f"{name}: no depth image is near its first colour images in time")
    if not any(map(len, found)):
        raise TiepointError(f"{name}: is all zeros, like the other depth images tried")
    return Samples(np.concatenate(found), name)


def find_scale(samples: Samples, stated: float | None, note: Callable[[str], None]) -> float:
    """Units per metre. Floats are metres, unless only the stated unit makes sense of them."""
    values, name = samples
    median = float(np.median(values))
    if values.dtype.kind == "f":
        is_usual = stated and USUAL_FROM_M <= median / stated <= PLAUSIBLE_M[1]
        scale = stated if stated and (is_usual or not _is_plausible(median)) else 1.0
    elif stated is None:
        # Millimetres read as TUM's fifths would look plausible, and shrink the trajectory fivefold.
        raise TiepointError(
            f"{name}: its depth unit is unknown; give depth_scale in camera.yaml, or `depth_scale`"
            " (1000 for millimetres, 5000 for TUM)"
        )
    elif values.max() == 255 or (values % 257 == 0).all():
        raise TiepointError(f"{name}: holds 8-bit values, not the sensor's depth")
    else:
        scale = stated
        if values.max() < 255:
            note(f"{name}: its values are taken as depth within {255 / scale:.3g} m, not as an 8-bit picture")
    if not _is_plausible(median / scale):
        raise TiepointError(
            f"{name}: at {scale:g} units per metre the scene is {median / scale:.3g} m away;"
            " is the depth unit wrong?"
        )
    return scale


def _spread(read: Read, length: int | None, start: int) -> Iterator[Capture]:
    """Captures from all over a folder, and then the first ones. Damage is left for the run to reach."""
    is_any = False
    for capture in spread_over(read, length or 0, SAMPLED_FRAMES):
        is_any |= capture.depth is not None
        yield capture
    try:
        for capture in islice(read(start), SEARCHED_FRAMES):
            is_any |= capture.depth is not None
            yield capture
    except TiepointError:
        if not is_any:
            raise


def _is_plausible(distance_m: float) -> bool:
    return PLAUSIBLE_M[0] <= distance_m <= PLAUSIBLE_M[1]
