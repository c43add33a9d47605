"""Find a landmark again by the patch that its host keyframe saw, so that its track does not drift."""

import cv2
import numpy as np

from tiepoint.core.poses import transform
from tiepoint.runtime.compiled import compiled
from tiepoint.slam.map import PATCH_PX, Map
from tiepoint.slam.sensor import Sensor

SIDE = 11  # Of the window that is compared.
LEAST_NCC = 0.8
MOST_SHIFT_PX = 3.0
MOST_MAGNIFICATION = 1.8
ITERATIONS = 8
_OFFSETS = np.indices((PATCH_PX, PATCH_PX), np.float32)[::-1].reshape(2, -1).T - PATCH_PX // 2


def cut_patches(image: np.ndarray, xy: np.ndarray) -> np.ndarray:
    """(N, PATCH_PX, PATCH_PX) around points."""
    where = xy.astype(np.float32)[:, None] + _OFFSETS
    parts = [
        cv2.remap(image, where[n : n + 30_000], None, cv2.INTER_LINEAR, None, cv2.BORDER_REPLICATE)
        for n in range(0, len(xy), 30_000)
    ]
    return np.array(np.concatenate(parts) if parts else [], np.uint8).reshape(-1, PATCH_PX, PATCH_PX)


def patch_warps(world: Map, sensor: Sensor, world_from_camera: np.ndarray, ids: np.ndarray) -> np.ndarray:
    """(N, 2, 2): a step in the patch for a step in this view, if each landmark's surface faces its host."""
    numbers, rows = np.unique(world.hosts[ids], return_inverse=True)
    host_from_world = np.linalg.inv(world.poses(numbers.tolist()))[rows]
    points = world.points[ids]
    in_host = np.einsum("nij,nj->ni", host_from_world[:, :3, :3], points) + host_from_world[:, :3, 3]
    # The landmark, and two points beside it on that surface.
    axes = np.broadcast_to(np.eye(3, k=-1), (len(ids), 3, 3))
    if sensor.camera.fisheye:  # Near its rim, the host's x and y axes point along the rays.
        rays = in_host / np.linalg.norm(in_host, axis=1, keepdims=True)
        axes = axes - (axes @ rays[:, :, None]) * (rays + np.array([0, 0, 1]))[:, None] / (
            1 + rays[:, 2, None, None]
        )
    steps = 1e-3 * np.linalg.norm(in_host, axis=1)[:, None, None] * axes
    there = sensor.camera.project(in_host[:, None] + steps)
    beside = points[:, None] + steps @ host_from_world[:, :3, :3]
    here = sensor.camera.project(transform(np.linalg.inv(world_from_camera), beside.reshape(-1, 3))).reshape(
        -1, 3, 2
    )
    (a, c), (b, d) = np.moveaxis(here[:, 1:] - here[:, :1], 0, -1)
    inverses = np.moveaxis(np.array([[d, -b], [-c, a]]) / np.maximum(a * d - b * c, 1e-12), -1, 0)
    return (there[:, 1:] - there[:, :1]).swapaxes(1, 2) @ inverses


def distortions(warps: np.ndarray) -> np.ndarray:
    """By what factor, 1 or more, each warp stretches or shrinks an axis of the view."""
    lengths = np.sqrt(np.square(warps).sum(axis=1)).clip(1e-6)
    return np.maximum(lengths, 1 / lengths).max(axis=1, initial=1)


@compiled(error_model="numpy", fastmath={"contract", "reassoc"})
def align_patches(
    image: np.ndarray, patches: np.ndarray, ids: np.ndarray, warps: np.ndarray, guesses: np.ndarray
) -> np.ndarray:
    """Where the warped patches lie near their guesses, or NaN.

    This is inverse compositional Lucas-Kanade on a translation, with gain and offset taken out.
    """
    found = np.full((len(ids), 2), np.nan, np.float32)
    bordered = np.empty((SIDE + 2, SIDE + 2), np.float32)
    template = np.empty((3, SIDE * SIDE), np.float32)  # Its values, and its slopes along x and y.
    window = np.empty(SIDE * SIDE, np.float32)
    half = SIDE // 2
    for n in range(len(ids)):
        _warp(patches[ids[n]], warps[n], bordered)
        _make_template(bordered, template)
        energy = _inner(template[0], template[0])
        xx = _inner(template[1], template[1])
        xy = _inner(template[1], template[2])
        yy = _inner(template[2], template[2])
        own_x = _inner(template[1], template[0])
        own_y = _inner(template[2], template[0])
        determinant = xx * yy - xy * xy
        if not determinant > 0.02 * (xx + yy) ** 2:  # An edge would slide along itself.
            continue
        x = float(guesses[n, 0])
        y = float(guesses[n, 1])
        for _ in range(ITERATIONS):
            is_inside = half <= x < image.shape[1] - half - 1 and half <= y < image.shape[0] - half - 1
            if not is_inside or np.hypot(x - guesses[n, 0], y - guesses[n, 1]) > MOST_SHIFT_PX:
                break
            _sample(image, x - half, y - half, window)
            gain = np.sqrt(energy / (_inner(window, window) + 1e-3))
            pull_x = gain * _inner(template[1], window) - own_x
            pull_y = gain * _inner(template[2], window) - own_y
            step_x = (yy * pull_x - xy * pull_y) / determinant
            step_y = (xx * pull_y - xy * pull_x) / determinant
            x -= step_x
            y -= step_y
            if step_x * step_x + step_y * step_y < 0.05**2:
                if gain * _inner(template[0], window) > LEAST_NCC * energy:
                    found[n, 0] = x
                    found[n, 1] = y
                break
    return found


@compiled(fastmath=True)
def _inner(first: np.ndarray, second: np.ndarray) -> np.float32:
    total = np.float32(0)
    for i in range(len(first)):
        total += first[i] * second[i]
    return total


@compiled(fastmath=True)
def _warp(patch: np.ndarray, warp: np.ndarray, out: np.ndarray) -> None:
    middle = (SIDE + 1) // 2
    for row in range(SIDE + 2):
        for column in range(SIDE + 2):
            x = PATCH_PX // 2 + warp[0, 0] * (column - middle) + warp[0, 1] * (row - middle)
            y = PATCH_PX // 2 + warp[1, 0] * (column - middle) + warp[1, 1] * (row - middle)
            x = min(max(x, 0.0), PATCH_PX - 1.001)
            y = min(max(y, 0.0), PATCH_PX - 1.001)
            left = np.uint32(x)
            top = np.uint32(y)
            right = np.uint32(x + 1)
            bottom = np.uint32(y + 1)
            upper = patch[top, left] * (right - x) + patch[top, right] * (x - left)
            lower = patch[bottom, left] * (right - x) + patch[bottom, right] * (x - left)
            out[row, column] = upper * (bottom - y) + lower * (y - top)


@compiled(fastmath=True)
def _make_template(bordered: np.ndarray, out: np.ndarray) -> None:
    for row in range(SIDE):
        for column in range(SIDE):
            at = row * SIDE + column
            out[0, at] = bordered[row + 1, column + 1]
            out[1, at] = (bordered[row + 1, column + 2] - bordered[row + 1, column]) / 2
            out[2, at] = (bordered[row + 2, column + 1] - bordered[row, column + 1]) / 2
    for layer in range(3):
        _centre(out[layer])


@compiled(fastmath=True)
def _sample(image: np.ndarray, x: float, y: float, out: np.ndarray) -> None:
    """The window whose first pixel is at (x, y), less its mean."""
    left = int(x)
    top = int(y)
    across = np.float32(x - left)
    down = np.float32(y - top)
    for row in range(SIDE):
        upper = image[top + row, left:]
        lower = image[top + row + 1, left:]
        for column in range(SIDE):
            a = np.float32(upper[column])
            b = np.float32(upper[column + 1])
            c = np.float32(lower[column])
            d = np.float32(lower[column + 1])
            above = a + across * (b - a)
            out[row * SIDE + column] = above + down * (c + across * (d - c) - above)
    _centre(out)


@compiled(fastmath=True)
def _centre(values: np.ndarray) -> None:
    total = np.float32(0)
    for i in range(len(values)):
        total += values[i]
    for i in range(len(values)):
        values[i] -= total / np.float32(len(values))
