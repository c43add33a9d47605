"""Boxes as x, y, w, h, where x, y is the first pixel inside."""

import numpy as np

from tiepoint.core.errors import TiepointError
from tiepoint.core.pixels import intersection_over_union
from tiepoint.core.turn import to_image

LEAST_SIDE_PX = 2


def centre_of(box: np.ndarray) -> np.ndarray:
    return box[..., :2] + (box[..., 2:] - 1) / 2


def box_around(centre: np.ndarray, size: np.ndarray) -> np.ndarray:
    return np.concatenate([centre - (size - 1) / 2, size], axis=-1)


def carried_along(box: np.ndarray, before: np.ndarray, after: np.ndarray) -> np.ndarray:
    """`box`, moved and stretched as another went from `before` to `after`."""
    growth = after[2:].clip(1) / before[2:].clip(1)
    return box_around(centre_of(after) + growth * (centre_of(box) - centre_of(before)), growth * box[2:])


def moved(places: np.ndarray, right_px: np.ndarray | float) -> np.ndarray:
    """Points (..., 2) or boxes (..., 4), each moved to the right."""
    return places + np.multiply.outer(right_px, np.eye(places.shape[-1])[0])


def in_turn(boxes: np.ndarray, turn_px: int | None) -> np.ndarray:
    """With their centres in the image. A box across a full turn's cut overhangs one edge."""
    return moved(boxes, to_image(centre_of(boxes)[..., 0], turn_px))


def with_copies(boxes: np.ndarray, turn_px: int | None) -> np.ndarray:
    """Boxes (N, 4) at all the places where a widened full turn may show them."""
    if turn_px is None:
        return boxes
    return np.vstack([moved(in_turn(boxes, turn_px), turns * turn_px) for turns in (-1, 0, 1)])


def to_corners(boxes: np.ndarray) -> np.ndarray:
    """The outer edges x0, y0, x1, y1, as in `Detections`."""
    return np.concatenate([boxes[..., :2], boxes[..., :2] + boxes[..., 2:]], axis=-1) - 0.5


def from_corners(corners: np.ndarray) -> np.ndarray:
    return np.concatenate([corners[..., :2] + 0.5, corners[..., 2:] - corners[..., :2]], axis=-1)


def overlaps(first: np.ndarray, second: np.ndarray) -> np.ndarray:
    """Intersection over union, of boxes (..., 4) that broadcast."""
    return intersection_over_union(to_corners(first), to_corners(second))


def visible_part(box: np.ndarray, image: np.ndarray) -> np.ndarray:
    return from_corners((to_corners(box) + 0.5).clip(0, np.tile(image.shape[1::-1], 2)) - 0.5)


def check_box(box: np.ndarray, image: np.ndarray) -> None:
    text = ",".join(f"{value:g}" for value in box)
    if not (box[2:] >= LEAST_SIDE_PX).all():
        raise TiepointError(f"box {text}: its width and height must be at least {LEAST_SIDE_PX} pixels")
    if not (visible_part(box, image)[2:] >= LEAST_SIDE_PX).all():
        raise TiepointError(f"box {text}: lies outside the {image.shape[1]}x{image.shape[0]} image")
