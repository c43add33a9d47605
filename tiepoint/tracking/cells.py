"""What the correlation filter sees of a window: gradients and colour, in cells."""

import cv2
import numpy as np

from tiepoint.runtime.compiled import compiled

CELL = 4
DIRECTIONS = 16
FAINT = 20  # Gradients well below this are noise, and are not amplified.
_TENT = np.array([0.25, 0.75, 0.75, 0.25], np.float32)


def cell_features(window: np.ndarray, likelihood: np.ndarray) -> np.ndarray:
    """(H / CELL, W / CELL, channels), from a BGR window and its pixels' chance of being the target."""
    size = window.shape[1] // CELL, window.shape[0] // CELL
    grey = cv2.cvtColor(window, cv2.COLOR_BGR2GRAY)
    slopes = cv2.cartToPolar(*(cv2.Sobel(grey, cv2.CV_32F, *axis, ksize=1) for axis in ((1, 0), (0, 1))))
    colours, chances = (cv2.resize(each, size, interpolation=cv2.INTER_AREA) for each in (window, likelihood))
    return _combine(_histograms(*slopes), colours, chances)


@compiled(fastmath=True)
def _histograms(lengths: np.ndarray, angles: np.ndarray) -> np.ndarray:
    """Each gradient is shared between its two nearest directions, and its cell's rim with the next cell."""
    height, width = lengths.shape
    halves = np.zeros((2 * height // CELL + 2, 2 * width // CELL + 2, DIRECTIONS), np.float32)
    for y in range(height):
        for x in range(width):
            turn = angles[y, x] * (DIRECTIONS / (2 * np.pi))
            own = halves[2 * y // CELL + 1, 2 * x // CELL + 1]
            slot = int(turn)
            own[slot % DIRECTIONS] += lengths[y, x] * (slot + 1 - turn)
            own[(slot + 1) % DIRECTIONS] += lengths[y, x] * (turn - slot)
    sums = np.zeros((height // CELL, width // CELL, DIRECTIONS), np.float32)
    for row, column in np.ndindex(sums.shape[:2]):
        for down, across in np.ndindex(4, 4):
            share = _TENT[down] * _TENT[across]
            half = halves[2 * row + down, 2 * column + across]
            for slot in range(DIRECTIONS):
                sums[row, column, slot] += share * half[slot]
    return sums


@compiled(fastmath=True)
def _combine(histograms: np.ndarray, colours: np.ndarray, chances: np.ndarray) -> np.ndarray:
    """Directions against their neighbourhood's contrast, then brightness, two hues and the likelihood."""
    rows, columns = chances.shape
    features = np.empty((rows, columns, DIRECTIONS + 4), np.float32)
    energy = np.zeros((rows + 2, columns + 2))
    for row, column in np.ndindex(rows, columns):
        squares = 0.0
        for slot in range(DIRECTIONS):
            squares += histograms[row, column, slot] ** 2
        for down, across in np.ndindex(3, 3):
            energy[row + down, column + across] += squares / 9
    for row, column in np.ndindex(rows, columns):
        own = features[row, column]
        bins = histograms[row, column]
        scale = 1 / np.sqrt(energy[row + 1, column + 1] + FAINT**2)
        for slot in range(DIRECTIONS):
            opposite = bins[(slot + DIRECTIONS // 2) % DIRECTIONS]
            own[slot] = min((bins[slot] + 0.4 * opposite) * scale, 0.5) * 0.75
        blue = colours[row, column, 0] / 255
        green = colours[row, column, 1] / 255
        red = colours[row, column, 2] / 255
        total = blue + green + red + 0.3
        own[-4] = total / 6
        own[-3] = 3 * (red - green) / total
        own[-2] = 1.5 * (red + green - 2 * blue) / total
        own[-1] = chances[row, column] / 2
    return features
