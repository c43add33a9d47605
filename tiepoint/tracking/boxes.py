"""Boxes as x, y, w, h, where x, y is the first pixel inside; and what every tracker returns."""

from dataclasses import dataclass

import numpy as np

from tiepoint.core.errors import TiepointError

LEAST_SIDE_PX = 2


@dataclass(frozen=True)
class Tracked:
    """A lost target keeps its last box. `iterations` counts Meanshift's steps, not the prediction."""

    box: np.ndarray
    confidence: float
    lost: bool = False
    iterations: int | None = None
    matches: int | None = None


def centre_of(box: np.ndarray) -> np.ndarray:
    return box[..., :2] + (box[..., 2:] - 1) / 2


def box_around(centre: np.ndarray, size: np.ndarray) -> np.ndarray:
    return np.append(centre - (size - 1) / 2, size)


def visible_part(box: np.ndarray, image: np.ndarray) -> np.ndarray:
    start, end = np.clip([box[:2], box[:2] + box[2:]], 0, image.shape[1::-1])
    return np.append(start, end - start)


def check_box(box: np.ndarray, image: np.ndarray) -> None:
    text = ",".join(f"{value:g}" for value in box)
    if not (box[2:] >= LEAST_SIDE_PX).all():
        raise TiepointError(f"box {text}: its width and height must be at least {LEAST_SIDE_PX} pixels")
    if not (visible_part(box, image)[2:] >= LEAST_SIDE_PX).all():
        raise TiepointError(f"box {text}: lies outside the {image.shape[1]}x{image.shape[0]} image")
