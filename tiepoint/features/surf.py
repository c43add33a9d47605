"""SURF (Bay, Ess, Tuytelaars and Van Gool, 2008), which no OpenCV wheel includes.

Filter sizes and thresholds follow OpenCV's, so that its published keypoints can check ours.
"""

from functools import partial

import cv2
import numpy as np

from tiepoint.core.keypoints import Extractor, Keypoints, to_grey
from tiepoint.runtime.compiled import compiled
from tiepoint.runtime.threads import in_parallel

HESSIAN_THRESHOLD = 100.0
OCTAVES = 4
LAYERS = 3
SIGMA_PER_SIZE = 1.2 / 9
BINS = 72  # Of 5 degrees each; the orientation window spans 12.
GRID = 20

# Second derivatives as weighted boxes (x0, y0, x1, y1, weight) in a 9x9 filter.
_DXX = np.array([[0, 2, 3, 7, 1], [3, 2, 6, 7, -2], [6, 2, 9, 7, 1]])
_DYY = _DXX[:, [1, 0, 3, 2, 4]]
_DXY = np.array([[1, 1, 4, 4, 1], [5, 1, 8, 4, -1], [1, 5, 4, 8, -1], [5, 5, 8, 8, 1]])

_OFFSETS = np.indices((13, 13)).reshape(2, -1).T - 6
_DISC = _OFFSETS[np.square(_OFFSETS).sum(axis=1) <= 36]
_DISC_WEIGHTS = np.exp(-np.square(_DISC).sum(axis=1) / (2 * 2.5**2))
_GRID_WEIGHTS = np.exp(-np.square(np.indices((GRID, GRID)) - (GRID - 1) / 2).sum(axis=0) / (2 * 3.3**2))


def extractor(count: int) -> Extractor:
    return partial(_extract, count=count)


def _extract(image: np.ndarray, count: int) -> Keypoints:
    integral = integrate(image)
    xy, size = (values[:count] for values in detect(integral))

    def finish(rows: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        angle_rad = orient(integral, xy[rows], size[rows])
        return angle_rad, describe(integral, xy[rows], size[rows], angle_rad)

    parts = in_parallel(finish, np.array_split(np.arange(len(xy)), 8))
    angle_rad, descriptors = map(np.concatenate, zip(*parts, strict=True))
    return Keypoints(xy, size, (np.degrees(angle_rad) % 360).astype(np.float32), descriptors)


def integrate(image: np.ndarray) -> np.ndarray:
    return cv2.integral(to_grey(image), sdepth=cv2.CV_64F)


def detect(integral: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Positions (N, 2) and filter sizes of the Hessian determinant's maxima, strongest first."""
    found = []
    for octave in range(OCTAVES):
        step = 2**octave
        sizes = (9 + 6 * np.arange(LAYERS + 2)) * step
        layers = np.stack(in_parallel(partial(_layer, integral, step), sizes))
        found.append(_interpolate(layers, _maxima(layers, sizes, step), sizes, step))
    rows = np.vstack(found)
    rows = rows[np.argsort(-rows[:, 3], kind="stable")].astype(np.float32)
    return np.ascontiguousarray(rows[:, :2]), np.ascontiguousarray(rows[:, 2])


def _layer(integral: np.ndarray, step: int, size: int) -> np.ndarray:
    return _determinants(integral, size, step, *_filters(size))


def _filters(size: int) -> tuple[np.ndarray, np.ndarray]:
    """The ten boxes scaled to `size`, and their weights per unit of area."""
    pattern = np.vstack([_DXX, _DYY, _DXY])
    boxes = np.rint(pattern[:, :4] * size / 9).astype(np.int64)
    return boxes, pattern[:, 4] / (boxes[:, 2:] - boxes[:, :2]).prod(axis=1)


@compiled(fastmath=True)
def _determinants(
    integral: np.ndarray, size: int, step: int, boxes: np.ndarray, weights: np.ndarray
) -> np.ndarray:
    """The Hessian's determinant, Dxx Dyy - (0.9 Dxy)², at every `step`-th pixel."""
    height = integral.shape[0] - 1
    width = integral.shape[1] - 1
    layer = np.zeros((height // step, width // step), np.float32)
    if size > min(height, width):
        return layer
    margin = size // 2 // step
    columns = (width - size) // step + 1
    derivatives = np.empty((3, columns))
    for row in range((height - size) // step + 1):
        derivatives[:] = 0
        for index in range(len(boxes)):
            x0, y0, x1, y1 = boxes[index]
            above = integral[row * step + y0]
            below = integral[row * step + y1]
            sums = derivatives[min(index // 3, 2)]
            # A box's sum is the integral image at its four corners, here for a whole row of boxes.
            bottom_right = below[x1:]
            bottom_left = below[x0:]
            top_right = above[x1:]
            top_left = above[x0:]
            weight = weights[index]
            if step == 1:  # Most of the work, and it runs on vectors.
                for x in range(columns):
                    sums[x] += weight * (bottom_right[x] - bottom_left[x] - top_right[x] + top_left[x])
            else:
                for column in range(columns):
                    at = np.uint64(column * step)
                    total = bottom_right[at] - bottom_left[at] - top_right[at] + top_left[at]
                    sums[column] += weight * total
        for column in range(columns):
            dxx = derivatives[0, column]
            dyy = derivatives[1, column]
            dxy = derivatives[2, column]
            layer[row + margin, column + margin] = dxx * dyy - 0.81 * dxy * dxy
    return layer


@compiled(fastmath=True)
def _maxima(layers: np.ndarray, sizes: np.ndarray, step: int) -> np.ndarray:
    """(N, 3): layer, row and column of the samples that beat all 26 neighbours."""
    found = []
    for layer in range(1, len(layers) - 1):
        margin = sizes[layer + 1] // 2 // step + 1
        for row in range(margin, layers.shape[1] - margin):
            for column in range(margin, layers.shape[2] - margin):
                if layers[layer, row, column] > HESSIAN_THRESHOLD and _is_peak(layers, layer, row, column):
                    found.extend([layer, row, column])
    return np.array(found, np.int64).reshape(-1, 3)


@compiled(fastmath=True)
def _is_peak(layers: np.ndarray, layer: int, row: int, column: int) -> bool:
    value = layers[layer, row, column]
    for dl in (0, -1, 1):
        for dy in (0, -1, 1):
            for dx in (0, -1, 1):
                if (dl or dy or dx) and layers[layer + dl, row + dy, column + dx] >= value:
                    return False
    return True


def _interpolate(layers: np.ndarray, peaks: np.ndarray, sizes: np.ndarray, step: int) -> np.ndarray:
    """Rows of x, y, size and response, at the top of a quadratic through each peak's neighbours."""

    def at(offset: np.ndarray) -> np.ndarray:
        return layers[tuple((peaks + offset).T)].astype(np.float64)

    axes = np.eye(3, dtype=int)
    centre = at(np.zeros(3, int))
    slope = np.stack([(at(a) - at(-a)) / 2 for a in axes], axis=-1)
    curvature = np.empty((len(peaks), 3, 3))
    for i, a in enumerate(axes):
        curvature[:, i, i] = at(a) - 2 * centre + at(-a)
        for j, b in enumerate(axes[:i]):
            curvature[:, i, j] = curvature[:, j, i] = (at(a + b) - at(a - b) - at(b - a) + at(-a - b)) / 4
    solvable = np.linalg.det(curvature) != 0
    peaks = peaks[solvable]
    centre = centre[solvable]
    shift = -np.linalg.solve(curvature[solvable], slope[solvable, :, None])[..., 0]
    size = sizes[peaks[:, :1]]
    yx = (peaks[:, 1:] - size // 2 // step + shift[:, 1:]) * step + (size - 1) / 2
    rows = np.column_stack([yx[:, ::-1], np.rint(size[:, 0] + shift[:, 0] * 6 * step), centre])
    return rows[(np.abs(shift) <= 1).all(axis=1)]


@compiled(fastmath=True)
def orient(integral: np.ndarray, xy: np.ndarray, size: np.ndarray) -> np.ndarray:
    """The direction, in radians, of the largest sum of Haar responses within a 60-degree window."""
    angles = np.zeros(len(xy))
    for point in range(len(xy)):
        sigma = size[point] * SIGMA_PER_SIZE
        half = round(2 * sigma)
        bins = np.zeros((BINS, 2))
        for index in range(len(_DISC)):
            x = round(xy[point, 0] + _DISC[index, 0] * sigma + 0.5)
            y = round(xy[point, 1] + _DISC[index, 1] * sigma + 0.5)
            if half <= x < integral.shape[1] - half and half <= y < integral.shape[0] - half:
                x0 = x - half
                y0 = y - half
                x1 = x + half
                y1 = y + half
                whole = _box(integral, x0, y0, x1, y1)
                dx = 2 * _box(integral, x, y0, x1, y1) - whole
                dy = 2 * _box(integral, x0, y, x1, y1) - whole
                slot = int(np.floor(_turns(dx, dy) * BINS)) % BINS
                bins[slot, 0] += dx * _DISC_WEIGHTS[index]
                bins[slot, 1] += dy * _DISC_WEIGHTS[index]
        sum_x = bins[: BINS // 6, 0].sum()
        sum_y = bins[: BINS // 6, 1].sum()
        best = 0.0
        for slot in range(BINS):
            if sum_x**2 + sum_y**2 > best:
                best = sum_x**2 + sum_y**2
                angles[point] = np.arctan2(sum_y, sum_x)
            sum_x += bins[(slot + BINS // 6) % BINS, 0] - bins[slot, 0]
            sum_y += bins[(slot + BINS // 6) % BINS, 1] - bins[slot, 1]
    return angles


@compiled(fastmath=True)
def describe(integral: np.ndarray, xy: np.ndarray, size: np.ndarray, angle_rad: np.ndarray) -> np.ndarray:
    """Unit vectors (N, 64): the sums of dx, dy, |dx| and |dy| in 4x4 cells of a rotated square."""
    descriptors = np.zeros((len(xy), 4, 4, 4), np.float32)
    patch = np.empty((GRID + 1, GRID + 1))
    for point in range(len(xy)):
        sigma = size[point] * SIGMA_PER_SIZE
        cos = sigma * np.cos(angle_rad[point])
        sin = sigma * np.sin(angle_rad[point])
        for row in range(GRID + 1):
            for column in range(GRID + 1):
                along = column - GRID / 2
                across = row - GRID / 2
                x = xy[point, 0] + along * cos - across * sin
                y = xy[point, 1] + along * sin + across * cos
                patch[row, column] = _mean_around(integral, x, y, sigma)
        for row in range(GRID):
            for column in range(GRID):
                falling = patch[row + 1, column + 1] - patch[row, column]
                rising = patch[row, column + 1] - patch[row + 1, column]
                weight = _GRID_WEIGHTS[row, column]
                dx = (falling + rising) * weight
                dy = (falling - rising) * weight
                for part, value in enumerate((dx, dy, abs(dx), abs(dy))):
                    descriptors[point, row // 5, column // 5, part] += value
        descriptors[point] /= np.sqrt(np.square(descriptors[point]).sum()) + 1e-12
    return descriptors.reshape(len(xy), 64)


@compiled(inline="always")
def _turns(x: float, y: float) -> float:
    """A direction in whole turns, to a tenth of a degree: far finer than a bin, and faster than arctan2."""
    slope = min(abs(x), abs(y)) / (max(abs(x), abs(y)) + 1e-12)
    turns = slope * (0.125 + (1 - slope) * (0.03895 + 0.01055 * slope))
    turns = 0.25 - turns if abs(y) > abs(x) else turns
    return np.copysign(0.5 - turns if x < 0 else turns, y)


@compiled(inline="always")
def _box(integral: np.ndarray, x0: int, y0: int, x1: int, y1: int) -> float:
    return integral[y1, x1] - integral[y1, x0] - integral[y0, x1] + integral[y0, x0]


@compiled(inline="always")
def _mean_around(integral: np.ndarray, x: float, y: float, side: float) -> float:
    """The mean of a square of pixels, moved inside the image if it sticks out."""
    x0 = min(max(x + 0.5 - side / 2, 0.0), integral.shape[1] - 1.001 - side)
    y0 = min(max(y + 0.5 - side / 2, 0.0), integral.shape[0] - 1.001 - side)
    upper = _between(integral, x0 + side, y0) - _between(integral, x0, y0)
    lower = _between(integral, x0 + side, y0 + side) - _between(integral, x0, y0 + side)
    return (lower - upper) / (side * side)


@compiled(inline="always")
def _between(integral: np.ndarray, x: float, y: float) -> float:
    """The integral image at a fractional place. Unsigned indices spare numba its check for negative ones."""
    column = np.uint64(int(x))
    row = np.uint64(int(y))
    one = np.uint64(1)
    fx = x - int(x)
    fy = y - int(y)
    upper = integral[row, column] * (1 - fx) + integral[row, column + one] * fx
    lower = integral[row + one, column] * (1 - fx) + integral[row + one, column + one] * fx
    return upper * (1 - fy) + lower * fy
