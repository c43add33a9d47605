"""The compiled loops of bundle adjustment.

The normal equations are [[U, W], [W', V]] (cameras, points) = -(g, h). V is a 3x3 block for each landmark,
so the points are eliminated: (U - W V^-1 W') cameras = -(g - W V^-1 h). The lens counts as a last camera.

Observations are sorted by landmark and then by view, and `starts` has each landmark's first. `slots` gives
each view's place among the unknowns, or -1 for one that is held.

numba's cache watches only this file, so change or touch it after a change to `reprojection`.
"""

import numpy as np

from tiepoint.runtime.compiled import compiled
from tiepoint.slam.backend.reprojection import COLUMNS, ERROR, LENS, POINT, POSE, ROBUST_SIGMAS, linearise

FARTHEST_STRIDE = 3.0  # One step changes a landmark's distance by at most this factor.
_fast = compiled(error_model="numpy", fastmath={"contract"})
_inlined = compiled(error_model="numpy", fastmath={"contract"}, inline="always")


@_fast
def eliminate_points(
    poses: np.ndarray,
    twists: np.ndarray,
    points: np.ndarray,
    lens: np.ndarray,
    sigmas: np.ndarray,
    starts: np.ndarray,
    views: np.ndarray,
    measured: np.ndarray,
    slots: np.ndarray,
    lens_slot: int,
    row_starts: np.ndarray,
    columns: np.ndarray,
    damping: float,
) -> tuple[np.ndarray, np.ndarray, np.ndarray, float]:
    """The reduced system's 6x6 blocks and gradient, each V^-1, and the cost.

    The blocks are those of the upper triangle that `row_starts` and `columns` list, as a CSR matrix does.
    """
    blocks = np.zeros((len(columns), 6, 6))
    gradient = np.zeros((len(row_starts) - 1, 6))
    inverses = np.empty((len(points), 3, 3))
    slopes = np.empty((3, COLUMNS))
    couplings = np.empty((len(poses) + 1, 3, 6))  # One landmark's blocks of W, transposed.
    coupled = np.empty(len(poses) + 1, np.int64)
    own = np.empty((3, 4))  # V and h.
    by_lens = np.empty((3, 6))
    scaled = np.empty((3, 6))
    cost = 0.0
    for landmark in range(len(points)):
        own[:] = 0
        by_lens[:] = 0
        count = 0
        for row in range(starts[landmark], starts[landmark + 1]):
            squared = linearise(
                poses, twists, views[row], points, landmark, measured, row, lens, sigmas, slopes
            )
            cost += np.log1p(squared / ROBUST_SIGMAS**2)
            weight = 1 / (1 + squared / ROBUST_SIGMAS**2)
            slot = slots[views[row]]
            for i in range(3):
                own[i, 3] += weight * _dot(slopes, POINT + i, ERROR)
                for j in range(3):
                    own[i, j] += weight * _dot(slopes, POINT + i, POINT + j)
            if slot >= 0:
                for i in range(6):
                    gradient[slot, i] += weight * _dot(slopes, POSE + i, ERROR)
                    for j in range(3):
                        couplings[count, j, i] = weight * _dot(slopes, POSE + i, POINT + j)
                _add_block(blocks, row_starts[slot], weight, slopes, POSE, POSE)
                coupled[count] = slot
                count += 1
            if lens_slot >= 0:
                for i in range(6):
                    gradient[lens_slot, i] += weight * _dot(slopes, LENS + i, ERROR)
                    for j in range(3):
                        by_lens[j, i] += weight * _dot(slopes, LENS + i, POINT + j)
                _add_block(blocks, row_starts[lens_slot], weight, slopes, LENS, LENS)
                if slot >= 0:
                    _add_block(blocks, row_starts[slot + 1] - 1, weight, slopes, POSE, LENS)
        if lens_slot >= 0:
            for j in range(3):
                for i in range(6):
                    couplings[count, j, i] = by_lens[j, i]
            coupled[count] = lens_slot
            count += 1

        _invert(own, damping, inverses, landmark)
        for first in range(count):
            slot = coupled[first]
            scaled[:] = 0
            for j in range(3):
                for k in range(3):
                    for i in range(6):
                        scaled[j, i] += inverses[landmark, j, k] * couplings[first, k, i]
                for i in range(6):
                    gradient[slot, i] -= scaled[j, i] * own[j, 3]
            block = row_starts[slot]
            for second in range(first, count):
                while columns[block] < coupled[second]:
                    block += 1
                for i in range(6):
                    x = scaled[0, i]
                    y = scaled[1, i]
                    z = scaled[2, i]
                    for j in range(6):
                        blocks[block, i, j] -= (
                            x * couplings[second, 0, j]
                            + y * couplings[second, 1, j]
                            + z * couplings[second, 2, j]
                        )
    return blocks, gradient, inverses, cost


@_fast
def move_points(
    poses: np.ndarray,
    twists: np.ndarray,
    points: np.ndarray,
    lens: np.ndarray,
    sigmas: np.ndarray,
    starts: np.ndarray,
    views: np.ndarray,
    measured: np.ndarray,
    inverses: np.ndarray,
    centres: np.ndarray,
    steps: np.ndarray,
) -> np.ndarray:
    """The points after the step -V^-1 (h + W' cameras). `steps` has a row for each view, then the lens's.

    Along its ray from its first view's centre, a point steps in inverse depth, in which pixels are linear.
    """
    moved = np.empty_like(points)
    slopes = np.empty((3, COLUMNS))
    pull = np.empty(3)
    step = np.empty(3)
    ray = np.empty(3)
    for landmark in range(len(points)):
        pull[:] = 0
        for row in range(starts[landmark], starts[landmark + 1]):
            view = views[row]
            squared = linearise(poses, twists, view, points, landmark, measured, row, lens, sigmas, slopes)
            for part in range(3):
                error = slopes[part, ERROR]
                for i in range(6):
                    error += slopes[part, POSE + i] * steps[view, i] + slopes[part, LENS + i] * steps[-1, i]
                error /= 1 + squared / ROBUST_SIGMAS**2
                for i in range(3):
                    pull[i] -= slopes[part, POINT + i] * error
        first = views[starts[landmark]]
        along = length = 0.0
        for i in range(3):
            step[i] = 0
            for j in range(3):
                step[i] += inverses[landmark, i, j] * pull[j]
            ray[i] = points[landmark, i] - centres[first, i]
            along += ray[i] * step[i]
            length += ray[i] * ray[i]
        share = along / length
        stretch = 1 / min(max(1 - share, 1 / FARTHEST_STRIDE), FARTHEST_STRIDE)
        for i in range(3):
            moved[landmark, i] = centres[first, i] + (ray[i] * (1 - share) + step[i]) * stretch
    return moved


@_fast
def squared_errors(
    poses: np.ndarray,
    twists: np.ndarray,
    points: np.ndarray,
    lens: np.ndarray,
    sigmas: np.ndarray,
    starts: np.ndarray,
    views: np.ndarray,
    measured: np.ndarray,
) -> np.ndarray:
    slopes = np.empty((3, COLUMNS))
    squared = np.empty(len(views))
    for landmark in range(len(points)):
        for row in range(starts[landmark], starts[landmark + 1]):
            squared[row] = linearise(
                poses, twists, views[row], points, landmark, measured, row, lens, sigmas, slopes
            )
    return squared


@_inlined
def _dot(slopes: np.ndarray, i: int, j: int) -> float:
    return slopes[0, i] * slopes[0, j] + slopes[1, i] * slopes[1, j] + slopes[2, i] * slopes[2, j]


@_inlined
def _add_block(
    blocks: np.ndarray, block: int, weight: float, slopes: np.ndarray, rows: int, columns: int
) -> None:
    for i in range(6):
        x = weight * slopes[0, rows + i]
        y = weight * slopes[1, rows + i]
        z = weight * slopes[2, rows + i]
        for j in range(6):
            blocks[block, i, j] += (
                x * slopes[0, columns + j] + y * slopes[1, columns + j] + z * slopes[2, columns + j]
            )


@_inlined
def _invert(matrix: np.ndarray, damping: float, inverses: np.ndarray, landmark: int) -> None:
    """A damped symmetric 3x3 matrix, by its cofactors."""
    ridge = damping * (matrix[0, 0] + matrix[1, 1] + matrix[2, 2]) + 1e-30
    for i in range(3):
        matrix[i, i] += ridge
    for i in range(3):
        a = (i + 1) % 3
        b = (i + 2) % 3
        for j in range(3):
            c = (j + 1) % 3
            d = (j + 2) % 3
            inverses[landmark, i, j] = matrix[a, c] * matrix[b, d] - matrix[a, d] * matrix[b, c]
    determinant = 0.0
    for j in range(3):
        determinant += matrix[0, j] * inverses[landmark, 0, j]
    for i in range(3):
        for j in range(3):
            inverses[landmark, i, j] /= determinant
