"""A frame at the reduced size at which motion is judged, and its geometry against other frames."""

from dataclasses import dataclass
from functools import cached_property

import cv2
import numpy as np

from tiepoint.core.camera import Camera
from tiepoint.core.pixels import Size, disc
from tiepoint.geometry.corners import cells
from tiepoint.runtime.compiled import compiled

WIDTH = 213
CELL_PX = 12


@dataclass(frozen=True)
class LowResFrame:
    """`depth_m` is 0 where unknown. `filled_m` takes the nearest known depth there, from `gap_px` away."""

    grey: np.ndarray
    depth_m: np.ndarray
    filled_m: np.ndarray
    gap_px: np.ndarray
    nearest: np.ndarray
    """For each pixel, the flat index of the nearest one with a depth."""

    @cached_property
    def smooth(self) -> np.ndarray:
        return cv2.GaussianBlur(self.grey.astype(np.float32), (0, 0), 1.0)


class Reducer:
    """Makes `LowResFrame` frames of one camera. They are not undistorted, so masks fit the original image."""

    def __init__(self, camera: Camera, size: Size) -> None:
        self.scale = 1 / max(1, round(size[0] / WIDTH))
        self.size: Size = round(size[0] * self.scale), round(size[1] * self.scale)
        self.grid = np.indices(self.size[::-1], np.float32)[::-1].transpose(1, 2, 0).copy()
        ideal = camera.undistort((self.grid.reshape(-1, 2) + 0.5) / self.scale - 0.5)
        self.rays = camera.lift(ideal, np.ones(len(ideal))).reshape(*self.size[::-1], 3).astype(np.float32)
        self.camera = camera.resized(size, self.size)

    def reduce(self, grey: np.ndarray, depth_m: np.ndarray) -> LowResFrame:
        depth_m = cv2.resize(
            depth_m.astype(np.float32, copy=False), self.size, interpolation=cv2.INTER_NEAREST_EXACT
        )
        gap_px, labels = cv2.distanceTransformWithLabels(
            (depth_m <= 0).view(np.uint8), cv2.DIST_L2, 3, labelType=cv2.DIST_LABEL_PIXEL
        )
        known = np.flatnonzero(depth_m > 0)  # Labels count these pixels in the same order, from 1.
        nearest = known.take(labels - 1) if len(known) else np.zeros(depth_m.shape, int)
        filled_m = depth_m.take(nearest) if len(known) else np.full(depth_m.shape, 2, np.float32)
        return LowResFrame(
            cv2.resize(grey, self.size, interpolation=cv2.INTER_AREA), depth_m, filled_m, gap_px, nearest
        )

    def samples(self, frame: LowResFrame, chosen: np.ndarray) -> np.ndarray:
        """The chosen pixels of a coarse grid, as points (N, 3) in the camera's frame."""
        grid = np.s_[CELL_PX // 2 :: CELL_PX, CELL_PX // 2 :: CELL_PX]
        return (self.rays[grid] * frame.filled_m[grid][..., None])[chosen[grid]]

    def cells_seen(self, points: np.ndarray) -> set[int]:
        """The cells of that grid in which points appear."""
        xy = self.camera.project(points)
        return set(cells(xy[((xy >= 0) & (xy < self.size)).all(axis=1)], CELL_PX).tolist())

    def carry(self, frame: LowResFrame, other_from_camera: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """If nothing moved: each pixel's place (H, W, 2) and depth in another camera's image."""
        points, depths_m = _moved(
            self.rays.ravel(), frame.filled_m.ravel(), other_from_camera.astype(np.float32)
        )
        return self.camera.project(points.reshape(self.rays.shape)), depths_m.reshape(frame.grey.shape)


@compiled()
def _moved(rays: np.ndarray, depths_m: np.ndarray, pose: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Each pixel's point, pose @ (ray * depth), and its new depth. The arrays are flat, to run on vectors."""
    points = np.empty_like(rays)
    new_depths_m = np.empty_like(depths_m)
    xx, xy, xz, shift_x = pose[0]
    yx, yy, yz, shift_y = pose[1]
    zx, zy, zz, shift_z = pose[2]
    for pixel in range(len(depths_m)):
        x = rays[3 * pixel] * depths_m[pixel]
        y = rays[3 * pixel + 1] * depths_m[pixel]
        z = depths_m[pixel]
        points[3 * pixel] = xx * x + xy * y + xz * z + shift_x
        points[3 * pixel + 1] = yx * x + yy * y + yz * z + shift_y
        points[3 * pixel + 2] = new_depths_m[pixel] = zx * x + zy * y + zz * z + shift_z
    return points, new_depths_m


def look_up(image: np.ndarray, where: np.ndarray, exact: bool = False) -> np.ndarray:
    """The image's values at positions (H, W, 2); 0 outside it."""
    return cv2.remap(image, where, None, cv2.INTER_LINEAR if exact else cv2.INTER_NEAREST)


def grow(mask: np.ndarray, radius: int) -> np.ndarray:
    return cv2.dilate(mask.view(np.uint8), disc(radius)).view(bool)


def without_specks(mask: np.ndarray, radius: int, least_area: int) -> np.ndarray:
    opened = cv2.morphologyEx(mask.view(np.uint8), cv2.MORPH_OPEN, disc(radius))
    if not opened.any():
        return opened.view(bool)
    count, labels = cv2.connectedComponents(opened)
    return (count_by_label(labels, opened.view(bool), count) >= least_area).take(labels)


@compiled()
def count_by_label(labels: np.ndarray, mask: np.ndarray, count: int) -> np.ndarray:
    counts = np.zeros(count, np.int64)
    flat = labels.ravel()
    for pixel, is_counted in enumerate(mask.ravel()):
        if is_counted:
            counts[flat[pixel]] += 1
    return counts
