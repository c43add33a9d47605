"""Tell a watermark or a burnt-in clock from the scene: it stays put while the picture behind it differs."""

from itertools import product

import cv2
import numpy as np

from tiepoint.core.pixels import size_of
from tiepoint.stitching.registration.described import Described

SAME_PLACE = 0.002  # Of the image's diagonal, as is the next.
REACH = 0.025
LEAST_PINNED = 4
THUMBNAIL_PX = 96  # So small that lettering fades.
WINDOW_PX = 11
SAME_VIEW_NCC = 0.5


def on_overlay(first: Described, second: Described, own: np.ndarray, other: np.ndarray) -> np.ndarray:
    """Which matches, with ends (M, 2) at the working sizes, have an end on an overlay that both images bear.

    In images of unequal size, an overlay scales with the image, or keeps to a corner, an edge or the middle.
    """
    own = first.in_full(own)
    other = second.in_full(other)
    diagonal = np.hypot(*second.size)
    spare = np.subtract(second.size, first.size)
    placings = [(np.divide(second.size, first.size), np.zeros(2))]
    placings += [(np.ones(2), spare * anchor) for anchor in product((0, 0.5, 1), repeat=2) if spare.any()]
    are_pinned = [
        np.linalg.norm((own + 0.5) * zoom - 0.5 + offset - other, axis=1) < SAME_PLACE * diagonal
        for zoom, offset in placings
    ]
    best = int(np.argmax(np.sum(are_pinned, axis=1)))
    pinned = are_pinned[best]
    if pinned.sum() < LEAST_PINNED or _is_same_view(first, second, *placings[best]):
        return np.zeros(len(own), bool)
    # Its letters also match one another, and a clock's digits change, so all that lies near it goes.
    return _is_near(own, own[pinned], REACH * diagonal) | _is_near(other, other[pinned], REACH * diagonal)


def _is_near(xy: np.ndarray, others: np.ndarray, reach_px: float) -> np.ndarray:
    distances, _ = cv2.batchDistance(xy.astype(np.float32), others.astype(np.float32), cv2.CV_32F, K=1)
    return distances.ravel() < reach_px


def _is_same_view(first: Described, second: Described, zoom: np.ndarray, offset: np.ndarray) -> bool:
    """Whether most of the two pictures' detail agrees, with the first scaled and moved onto the second."""
    start = np.maximum(offset, 0)
    stop = np.minimum(offset + zoom * first.size, second.size)
    size = np.ceil((stop - start) * THUMBNAIL_PX / max(stop - start)).astype(int).tolist()
    box = np.array([start, stop])
    own = _detail(first, (box - offset) / zoom, size)
    other = _detail(second, box, size)
    both, own_power, other_power = (
        cv2.blur(values, (WINDOW_PX, WINDOW_PX)) for values in (own * other, own**2, other**2)
    )
    has_detail = np.maximum(own_power, other_power) > 1
    ncc = both / np.sqrt(np.abs(own_power * other_power) + 1e-3)
    return bool(has_detail.any() and np.median(ncc[has_detail]) > SAME_VIEW_NCC)


def _detail(image: Described, box: np.ndarray, size: list[int]) -> np.ndarray:
    """The high-pass of a thumbnail of a box, whose two corners are in the full image's pixels."""
    (left, top), (right, bottom) = np.rint(box * size_of(image.grey) / image.size).astype(int)
    small = cv2.resize(image.grey[top:bottom, left:right], size, interpolation=cv2.INTER_AREA).astype(
        np.float32
    )
    return small - cv2.GaussianBlur(small, (0, 0), 2)
