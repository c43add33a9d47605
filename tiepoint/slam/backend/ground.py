"""Metric scale for one camera, from how the road slides between two views."""

import cv2
import numpy as np
from scipy.ndimage import gaussian_filter1d, median_filter

from tiepoint.core.camera import Camera

# The road ahead, in camera heights, as patches of samples. Its rows are evenly spaced in the image.
PATCHES = (3, 6)
SIDE = 12
HALF_WIDTH = 1.1
NEAREST = 4.0
FARTHEST = 8.5
LEAST_NCC = 0.3
LEAST_PATCHES = 6
LEAST_SHARPNESS = 2.0
MOST_FIXED_NCC = 0.6
# The road's right in the camera's frame: upright, on its head, and on either side.
MOUNTS = np.array([[1, 0, 0], [-1, 0, 0], [0, 1, 0], [0, -1, 0]])
LEVEL_MOUNTS = 2


def step_in_heights(
    camera: Camera,
    old: np.ndarray,
    new: np.ndarray,
    old_from_new: np.ndarray,
    guess: float | None,
    rightward: np.ndarray,
) -> float:
    """How many camera heights lie between two grey views; NaN where no road agrees.

    The road is taken to run along the direction of travel, so the camera may be tilted on its mount.
    """
    if old_from_new[2, 3] < 0:  # The road is chosen in the view that is nearer to it, so that both see it.
        old, new = new, old
        old_from_new = np.linalg.inv(old_from_new)
    travel = old_from_new[:3, 3] / np.linalg.norm(old_from_new[:3, 3])
    ahead = travel + travel @ old_from_new[:3, :3]  # The chord of a bend lies between its two tangents.
    ahead *= np.sign(ahead[2]) / np.linalg.norm(ahead)
    if ahead[2] < 0.7:
        return np.nan
    down = np.cross(ahead, rightward)
    down /= np.linalg.norm(down)
    x = np.linspace(-HALF_WIDTH, HALF_WIDTH, PATCHES[1] * SIDE)[:, None]
    z = 1 / np.linspace(1 / FARTHEST, 1 / NEAREST, PATCHES[0] * SIDE)[:, None, None]
    road = (down + x * np.cross(down, ahead) + z * ahead).astype(np.float32)
    turned = road @ old_from_new[:3, :3].T.astype(np.float32)
    seen, before = (_patches(image, camera.project(road))[0] for image in (new, old))
    # What looks the same at the same pixels is no road: it is a bonnet, or a car that keeps its distance.
    seen[np.einsum("pk,pk->p", seen, before) > MOST_FIXED_NCC] = 0

    def correlations(steps: np.ndarray) -> np.ndarray:
        """(S, patches): each patch's NCC, had the step been each of these."""
        moved = turned + (steps[:, None, None, None] * travel).astype(np.float32)
        return np.einsum("spk,pk->sp", _patches(old, camera.project(moved)), seen).clip(0)

    if guess is None:
        steps = np.geomspace(0.1, 3, 80)
        guess = steps[np.square(correlations(steps)).mean(axis=1).argmax()]
    stride = min(0.03 / guess, 0.1)
    steps = guess * (1 + stride * np.arange(-5, 6))
    by_patch = correlations(steps)
    scores = np.square(by_patch).mean(axis=1)
    best = scores.argmax()
    # Trees or a car also match at some step, but at another one in each patch: only a plane peaks sharply.
    agreeing = (by_patch.max(axis=0) > LEAST_NCC) & (np.abs(by_patch.argmax(axis=0) - best) <= 1)
    is_plane = agreeing.sum() >= LEAST_PATCHES and scores[best] > LEAST_SHARPNESS * np.median(scores)
    if best in (0, len(steps) - 1) or not is_plane:
        return np.nan
    before, peak, after = scores[best - 1 : best + 2]
    return float(steps[best] + guess * stride * (after - before) / (2 * (2 * peak - before - after)))


def smooth_scales(scales: np.ndarray, reach: int) -> np.ndarray | None:
    """One for each of a map's keyframes, from those that were measured; None if none was."""
    logs = np.log(scales)
    known = np.flatnonzero(np.isfinite(logs))
    if not len(known):
        return None
    typical = median_filter(logs[known], min(2 * reach + 1, len(known) // 2 * 2 + 1), mode="reflect")
    steady = typical + (logs[known] - typical).clip(-0.05, 0.05)
    return np.exp(np.interp(np.arange(len(logs)), known, gaussian_filter1d(steady, reach / 2)))


def _patches(grey: np.ndarray, pixels: np.ndarray) -> np.ndarray:
    """(S, patches, samples), each patch with no mean and of unit length."""
    samples = cv2.remap(grey, pixels.reshape(-1, PATCHES[1] * SIDE, 2), None, cv2.INTER_LINEAR).astype(
        np.float32
    )
    samples = np.diff(samples, axis=0, prepend=samples[:1])  # Lines along the road tell nothing.
    patches = samples.reshape(-1, PATCHES[0], SIDE, PATCHES[1], SIDE)[:, :, 1:].swapaxes(2, 3)
    patches = patches.reshape(-1, PATCHES[0] * PATCHES[1], SIDE * (SIDE - 1))
    patches -= patches.mean(axis=2, keepdims=True)
    return patches / (np.linalg.norm(patches, axis=2, keepdims=True) + 1)
