"""Plane projective maps as 3x3 matrices."""

import numpy as np

from tiepoint.core.pixels import Size


def project(homography: np.ndarray, xy: np.ndarray) -> np.ndarray:
    mapped = xy @ homography[:, :2].T + homography[:, 2]
    return mapped[:, :2] / mapped[:, 2:]


def corners(size: Size) -> np.ndarray:
    """The centres of an image's corner pixels, (4, 2), clockwise from the top left."""
    return np.array([[0, 0], [1, 0], [1, 1], [0, 1]]) * (np.array(size) - 1.0)


def shift(dx: float, dy: float) -> np.ndarray:
    return np.array([[1, 0, dx], [0, 1, dy], [0, 0, 1.0]])


def keeps_shape(homography: np.ndarray, size: Size) -> bool:
    """Whether the image comes out unmirrored, with no corner across the horizon."""
    depths = corners(size) @ homography[2, :2] + homography[2, 2]
    return bool((depths * np.linalg.det(homography) > 0).all())
