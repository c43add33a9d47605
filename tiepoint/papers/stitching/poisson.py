"""Paint regions out in the gradient domain, as He, Fan, Qin and Shen remove ghosts."""

import cv2
import numpy as np
from scipy import fft

from tiepoint.papers.stitching.exemplars import find_sources

LARGEST_SEAM = 60  # In grey levels.


def paint_out(image: np.ndarray, hole: np.ndarray, covered: np.ndarray) -> np.ndarray:
    """Replace `hole` with what fits best elsewhere in the `covered` part of a BGR image."""
    if not hole.any():
        return image
    filled = image.astype(np.float32)
    along_x, along_y = gradients(filled)
    targets, sources = find_sources(filled, along_x, along_y, hole, covered)
    for field in (filled, along_x, along_y):
        field[targets] = field[sources]

    # Poisson's equation hides the seams of the fill. A large step there is an object's own edge, as is
    # the black around a panorama: smoothing those away would bleed their colour into the scene.
    outlines = gradients(covered[..., None].astype(np.int8))
    for field, own, outline in zip((along_x, along_y), gradients(filled), outlines, strict=True):
        is_edge = np.maximum.reduce(cv2.split(cv2.absdiff(field, own))) > LARGEST_SEAM
        is_edge |= outline[..., 0] != 0
        field[is_edge] = own[is_edge]
    solved = solve_poisson(along_x, along_y, start=filled)
    return np.rint(solved).clip(0, 255).astype(np.uint8) * covered[..., None]


def gradients(image: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Forward differences along x and y, which are 0 at the far borders."""
    return np.diff(image, axis=1, append=image[:, -1:]), np.diff(image, axis=0, append=image[-1:])


def solve_poisson(along_x: np.ndarray, along_y: np.ndarray, start: np.ndarray) -> np.ndarray:
    """The image (H, W, C) whose gradients are nearest the given ones, with Neumann boundaries.

    Cosine transforms give the correction to `start` exactly, where relaxation would only approach it.
    The equation leaves the mean brightness free, so that stays the start's.
    """
    own_x, own_y = gradients(start)
    lack_x = (along_x - own_x)[:, :-1]
    lack_y = (along_y - own_y)[:-1]
    divergence = np.zeros_like(start)
    divergence[:, :-1] += lack_x
    divergence[:, 1:] -= lack_x
    divergence[:-1] += lack_y
    divergence[1:] -= lack_y
    down, across = (2 * np.cos(np.pi * np.arange(n) / n) - 2 for n in start.shape[:2])
    eigenvalues = (down[:, None] + across).astype(np.float32)
    eigenvalues[0, 0] = np.inf
    return start + fft.idctn(fft.dctn(divergence, axes=(0, 1)) / eigenvalues[..., None], axes=(0, 1))
