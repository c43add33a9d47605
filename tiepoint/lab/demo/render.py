"""Render textured flat surfaces through a pinhole camera, with exact depth."""

from collections.abc import Sequence
from dataclasses import dataclass

import cv2
import numpy as np
from numpy.typing import ArrayLike
from skimage import data

from tiepoint.core.camera import Camera
from tiepoint.core.pixels import Size
from tiepoint.core.poses import transform

NEAREST_M = 0.05
SKY = (235, 206, 170)

# The astronaut's outline in scikit-image's portrait of her, so that a detector has a person to find.
_ASTRONAUT_OUTLINE = np.array(
    [
        [165, 175, 215, 265, 295, 298, 278, 305, 350, 375, 380, 365, 15, 5, 25, 85, 150, 178, 160],
        [70, 35, 15, 22, 55, 115, 175, 235, 265, 330, 420, 511, 511, 400, 280, 230, 200, 170, 120],
    ]
).T


@dataclass(frozen=True)
class Panel:
    """A parallelogram from `corner` along two edges, in metres. Alpha, if there is any, cuts it out."""

    texture: np.ndarray
    corner: ArrayLike
    across: ArrayLike
    down: ArrayLike
    repeats: int = 1


def photo(name: str) -> np.ndarray:
    """One of the freely licensed photos inside scikit-image, as BGR."""
    image = getattr(data, name)()
    return cv2.cvtColor(image, cv2.COLOR_GRAY2BGR if image.ndim == 2 else cv2.COLOR_RGB2BGR)


def person() -> np.ndarray:
    """A BGRA cut-out."""
    alpha = cv2.fillPoly(np.zeros((512, 512), np.uint8), [_ASTRONAUT_OUTLINE.astype(np.int32)], 255)
    return np.dstack([photo("astronaut"), alpha])[:, :384]


def paste(image: np.ndarray, sprite: np.ndarray, x: int, y: int) -> np.ndarray:
    """A copy of `image` with a BGRA sprite's top left corner at x, y."""
    layer = cv2.warpAffine(sprite, np.array([[1.0, 0, x], [0, 1, y]]), image.shape[1::-1])
    return np.where(layer[..., 3:] > 127, layer[..., :3], image)


def render(
    surfaces: Sequence[Panel], camera: Camera, world_from_camera: np.ndarray, size: Size
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """The BGR image, depth in metres (0 for the sky), and the number of the surface seen at each pixel."""
    image = np.full((*size[::-1], 3), SKY, np.uint8)
    depth_m = np.full(size[::-1], np.inf, np.float32)
    seen = np.full(size[::-1], -1)
    camera_from_world = np.linalg.inv(world_from_camera)
    for number, surface in enumerate(surfaces):
        edges = camera_from_world[:3, :3] @ np.array([surface.across, surface.down], float).T
        corner = transform(camera_from_world, np.array(surface.corner, float))
        image_from_surface = camera.matrix @ np.column_stack([edges, corner])
        area = _bounds(image_from_surface, size)
        y, x = (axis.astype(np.float32) for axis in np.ogrid[area])
        if not x.size or not y.size:
            continue
        u, v, nearness = (
            a * x + b * y + c for a, b, c in np.linalg.inv(image_from_surface).astype(np.float32)
        )
        z = 1 / np.maximum(nearness, 1e-6)
        u = u * z
        v = v * z
        height, width = surface.texture.shape[:2]
        lookup = (u * surface.repeats % 1 * (width - 1), v * surface.repeats % 1 * (height - 1))
        colours = cv2.remap(surface.texture, *lookup, cv2.INTER_LINEAR)
        hit = (nearness > 1e-6) & (z < depth_m[area]) & (np.minimum(u, v) >= 0) & (np.maximum(u, v) < 1)
        if colours.shape[2] == 4:
            hit &= colours[..., 3] > 127
        np.copyto(image[area], colours[..., :3], where=hit[..., None])
        np.copyto(depth_m[area], z, where=hit)
        seen[area][hit] = number
    return image, np.where(seen < 0, 0, depth_m), seen


def _bounds(image_from_surface: np.ndarray, size: Size) -> tuple[slice, slice]:
    """The rows and columns that a surface can reach."""
    x, y, z = image_from_surface @ [[0, 1, 1, 0], [0, 0, 1, 1], [1, 1, 1, 1]]
    if z.min() < NEAREST_M:
        return np.s_[0:0, 0:0] if z.max() < NEAREST_M else np.s_[0 : size[1], 0 : size[0]]
    (x0, x1), (y0, y1) = (
        np.clip([v.min(), v.max() + 2], 0, n).astype(int) for v, n in zip((x / z, y / z), size, strict=True)
    )
    return np.s_[y0:y1, x0:x1]
