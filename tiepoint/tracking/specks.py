"""Find specks: compact spots, darker or brighter than all that surrounds them, at several scales.

A twig, a wire or a cloud's edge crosses any ring drawn round a point on it, and a speck does not.
"""

from dataclasses import dataclass
from typing import Self

import cv2
import numpy as np

from tiepoint.runtime.compiled import compiled

LEVELS = 4
RING = 4  # Its radius in a level's pixels, so the last level holds spots some 50 px across.
NOISE_FLOOR = 0.35  # Grey levels. Compression leaves a plain sky smoother than its faults.
LEAST_CONTRAST = 1.5
MOST_SPECKS = 1500
FAINTEST = 2.5  # The least salience that can continue a track.
EVEN_SALIENCE = 4.0


def _circle(radius: float, count: int) -> np.ndarray:
    angles = np.arange(count) * 2 * np.pi / count
    return np.rint(radius * np.column_stack([np.cos(angles), np.sin(angles)])).astype(np.int64)


_RING = _circle(RING, 20)
_SURROUNDINGS = np.vstack([_circle(radius * RING, 16) for radius in (1.75, 2.5, 3.5)])


@dataclass(frozen=True)
class Specks:
    """Centres and sizes (N, 2) in pixels; and (N,) signed grey levels over the ring, and salience.

    Salience is the contrast with the ring's most similar pixel, over the clutter farther out.
    """

    xy: np.ndarray
    sizes: np.ndarray
    contrast: np.ndarray
    salience: np.ndarray

    def __len__(self) -> int:
        return len(self.xy)

    def __getitem__(self, chosen: np.ndarray | int) -> Self:
        return type(self)(self.xy[chosen], self.sizes[chosen], self.contrast[chosen], self.salience[chosen])


def confidence_of(salience: np.ndarray | float) -> np.ndarray:
    """From 0 to 1, and a half where a spot is about as likely to be clutter."""
    return np.square(salience) / (np.square(salience) + EVEN_SALIENCE**2)


def find_specks(grey: np.ndarray, least_salience: float, levels: int = LEVELS) -> Specks:
    """The strongest first. `grey` is (H, W), of any type."""
    level = grey.astype(np.float32)
    found = [np.empty((0, 6))]
    for number in range(levels):
        if min(level.shape) <= RING:
            break
        smooth, level = level, cv2.pyrDown(level)
        cv2.GaussianBlur(smooth, (3, 3), 0, smooth)
        detail = cv2.blur(smooth, (2 * RING + 1,) * 2)
        np.subtract(smooth, detail, out=detail)
        rows = _spots(smooth, detail, _RING, _SURROUNDINGS, least_salience)
        rows[:, :4] *= 2**number
        found.append(rows)
    rows = np.vstack(found)
    rows = rows[np.argsort(-np.abs(rows[:, 4]), kind="stable")[: 2 * MOST_SPECKS]]
    rows = rows[_are_distinct(rows)][:MOST_SPECKS]
    return Specks(rows[:, :2], rows[:, 2:4], rows[:, 4], rows[:, 5])


@compiled()
def _spots(
    smooth: np.ndarray, detail: np.ndarray, ring: np.ndarray, surroundings: np.ndarray, least_salience: float
) -> np.ndarray:
    """A row of x, y, width, height, contrast and salience for each extremum of `detail` that stands alone."""
    height, width = smooth.shape
    rows = []
    around = np.empty(len(surroundings), np.float32)
    for y in range(1, height - 1):
        for x in range(1, width - 1):
            strength = abs(detail[y, x])
            if strength < LEAST_CONTRAST:
                continue
            sign = np.sign(detail[y, x])
            if not _is_extremum(detail, x, y, sign):
                continue
            least = np.inf
            mean = 0.0
            for step in range(len(ring)):
                contrast = sign * (smooth[y, x] - _at(smooth, x + ring[step, 0], y + ring[step, 1]))
                least = min(least, contrast)
                mean += contrast / len(ring)
            if least < max(LEAST_CONTRAST, 0.3 * mean):
                continue
            # Clutter is the upper quartile of the detail around, so a few other birds do not count.
            loud = 0
            for step in range(len(around)):
                around[step] = abs(_at(detail, x + surroundings[step, 0], y + surroundings[step, 1]))
                loud += (around[step] + NOISE_FLOOR) * least_salience > least
            if loud < len(around) // 4:
                salience = least / (np.sort(around)[-(len(around) // 4)] + NOISE_FLOOR)
                rows.append((*_extent(smooth, x, y, sign, mean), sign * mean, salience))
    spots = np.empty((len(rows), 6))
    for number, row in enumerate(rows):
        for column in range(6):
            spots[number, column] = row[column]
    return spots


@compiled()
def _at(image: np.ndarray, x: int, y: int) -> float:
    return image[min(max(y, 0), image.shape[0] - 1), min(max(x, 0), image.shape[1] - 1)]


@compiled()
def _is_extremum(detail: np.ndarray, x: int, y: int, sign: float) -> bool:
    for row in range(y - 1, y + 2):
        for column in range(x - 1, x + 2):
            if sign * detail[row, column] > sign * detail[y, x]:
                return False
    return True


@compiled()
def _extent(smooth: np.ndarray, x: int, y: int, sign: float, contrast: float) -> tuple[float, ...]:
    """The centroid of what exceeds a third of the contrast, and four standard deviations along each axis."""
    mass = sum_x = sum_y = sum_xx = sum_yy = 0.0
    for down in range(1 - RING, RING):
        for across in range(1 - RING, RING):
            weight = max(sign * (_at(smooth, x + across, y + down) - smooth[y, x]) + 2 * contrast / 3, 0)
            mass += weight
            sum_x += weight * across
            sum_y += weight * down
            sum_xx += weight * across**2
            sum_yy += weight * down**2
    width = 4 * np.sqrt(sum_xx / mass - (sum_x / mass) ** 2 + 0.25)
    height = 4 * np.sqrt(sum_yy / mass - (sum_y / mass) ** 2 + 0.25)
    return x + sum_x / mass, y + sum_y / mass, width, height


@compiled()
def _are_distinct(rows: np.ndarray) -> np.ndarray:
    """Of two spots that overlap, the earlier row stays. A dark one beside a bright one is its shaded side."""
    is_kept = np.ones(len(rows), np.bool_)
    for later in range(len(rows)):
        x, y, width, height, contrast = rows[later, :5]
        for earlier in range(later):
            reach = 0.75 if contrast * rows[earlier, 4] > 0 else 1.5
            is_near = abs(x - rows[earlier, 0]) < reach * max(width, rows[earlier, 2])
            if (
                is_near
                and is_kept[earlier]
                and abs(y - rows[earlier, 1]) < reach * max(height, rows[earlier, 3])
            ):
                is_kept[later] = False
                break
    return is_kept
