"""See through a hedge, a fence or a net in front of an object.

Dense matching closes such a screen's gaps, and so shows only the screen. Single pixels in the gaps still
match at the disparity of what lies behind, more often than chance would have it.
"""

import cv2
import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from tiepoint.stereo.surface import BEHIND, is_near

MOST_PIXELS = 4000
LEAST_PIXELS = 100
LEAST_SLOPE = 16  # Of Sobel's, which is eight to a grey level a pixel.
ALIKE = 0.35  # Two gradients match if they differ by under this share of their length.
LEAST_EXCESS = 0.01  # Of the textured pixels, over those that match by chance.
CHANCE_REACH_PX = 10  # Chance is judged by the disparities this near, since smooth edges match widely.
CLEAR_SIGMAS = 5.0


def layer_behind(
    greys: tuple[np.ndarray, np.ndarray], dense: np.ndarray, box: np.ndarray, screen_px: float
) -> float:
    """The disparity behind the screen's at which more of a box's pixels match than by chance, or NaN.

    Pixels that `dense` knows to be another surface's are left out.
    """
    most_px = BEHIND * screen_px
    (x0, y0), (x1, y1) = np.rint(box.reshape(2, 2)).astype(int).clip(0)
    if most_px < 8 or y0 >= min(y1, len(dense)) or x0 >= x1:
        return np.nan
    left, right = (_gradients(grey[y0:y1, :x1]) for grey in greys)
    is_textured = np.abs(left.real) > np.maximum(LEAST_SLOPE, np.abs(left.imag) / 2)
    shown = dense[y0:y1, :x1]
    rows, columns = np.nonzero(is_textured & ((shown == 0) | is_near(shown, screen_px)))
    chosen = np.flatnonzero(columns > max(x0, screen_px + 2))
    chosen = chosen[:: len(chosen) // MOST_PIXELS + 1]
    if len(chosen) < LEAST_PIXELS:
        return np.nan
    rows, columns = rows[chosen, None], columns[chosen, None]
    own = left[rows, columns]

    def matches(disparities: np.ndarray) -> np.ndarray:
        return np.abs(own - right[rows, columns - disparities]) < ALIKE * np.abs(own)

    is_unexplained = ~matches(round(screen_px) + np.arange(-1, 2)).any(axis=1, keepdims=True)
    shares = (matches(np.arange(int(most_px))) & is_unexplained).mean(axis=0)
    chance = np.median(
        sliding_window_view(np.pad(shares, CHANCE_REACH_PX, "reflect"), 2 * CHANCE_REACH_PX + 1), axis=1
    )
    excess = shares - chance
    best = int(excess.argmax())
    sigma = np.sqrt((chance[best] + 1 / len(chosen)) / len(chosen))
    return float(best) if excess[best] > max(LEAST_EXCESS, CLEAR_SIGMAS * sigma) else np.nan


def _gradients(grey: np.ndarray) -> np.ndarray:
    """As complex numbers: across, and down."""
    return cv2.Sobel(grey, cv2.CV_32F, 1, 0) + 1j * cv2.Sobel(grey, cv2.CV_32F, 0, 1)
