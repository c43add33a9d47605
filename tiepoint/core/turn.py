"""Images that are a full turn, whose right edge continues at their left.

Such an image is widened by a copy of its left part, so that whatever lies across the cut is whole in one
place. `turn_px` is its width before that, and None for an ordinary image.
"""

import numpy as np

MARGIN = 1 / 8  # Of a turn. Things up to a quarter of a turn wide are whole.


def widened(image: np.ndarray) -> np.ndarray:
    return np.hstack([image, image[:, : round(2 * MARGIN * image.shape[1])]])


def to_middle(x: np.ndarray, turn_px: int | None) -> np.ndarray:
    """What to add to `x`, in whole turns, to bring it into the middle turn of the widened image."""
    return to_image(x - MARGIN * (turn_px or 0), turn_px)


def to_image(x: np.ndarray, turn_px: int | None) -> np.ndarray:
    """What to add to `x`, in whole turns, to bring it into the image itself."""
    return np.zeros_like(x) if turn_px is None else -np.floor(x / turn_px) * turn_px


def across_cut(shifts_px: np.ndarray, turn_px: int | None) -> np.ndarray:
    """Horizontal shifts, the short way round."""
    return shifts_px + to_image(shifts_px + (turn_px or 0) / 2, turn_px)
