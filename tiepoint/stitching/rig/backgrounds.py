"""The pictures that a rig is calibrated on."""

from collections.abc import Iterable, Sequence

import numpy as np

from tiepoint.core.errors import TiepointError
from tiepoint.core.frame import Frame
from tiepoint.stitching.rig.health import is_blank

FRAMES = 7
STEP_S = 0.5
PATIENCE_S = 30.0  # How long a camera may take to show a picture.


def backgrounds(frames: Iterable[Frame], names: Sequence[str], still: bool) -> list[np.ndarray]:
    """Each camera's median over a few frames, in which walkers vanish."""
    taken: list[list[np.ndarray]] = [[] for _ in names]
    taken_at_s = [-np.inf] * len(names)
    start_s = np.inf
    for frame in frames:
        start_s = min(start_s, frame.time_s)
        for number, (image, own) in enumerate(zip(frame.images, taken, strict=True)):
            is_due = len(own) < FRAMES and frame.time_s - taken_at_s[number] >= STEP_S
            if image is not None and is_due and (not own or image.shape == own[0].shape):
                if not still and is_blank(image):
                    continue
                own.append(image if still else image.copy())  # The caller may reuse its buffer.
                taken_at_s[number] = frame.time_s
        if (all(taken) and max(map(len, taken)) == FRAMES) or frame.time_s - start_s > PATIENCE_S:
            break
    for name, own in zip(names, taken, strict=True):
        if not own:
            raise TiepointError(f"{name}: shows no picture to calibrate on")
    return [_median(own) for own in taken]


def _median(images: list[np.ndarray]) -> np.ndarray:
    """By a sorting network over whole images, which is many times faster than sorting each pixel."""
    images = list(images)
    for sweep in range(len(images)):
        for low in range(sweep % 2, len(images) - 1, 2):
            pair = images[low : low + 2]
            images[low : low + 2] = np.minimum(*pair), np.maximum(*pair)
    return images[len(images) // 2]
