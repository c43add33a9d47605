"""Detect in wide pictures piece by piece. Shrunk whole into a network's square, their people would vanish."""

from collections.abc import Sequence

import numpy as np

from tiepoint.core.detections import Detections, Detector

WIDEST = 2.0  # Width over height.
OVERLAP = 0.35  # Of the height.
MOST_TILES = 8


def detect_in_tiles(detector: Detector, images: Sequence[np.ndarray]) -> list[Detections]:
    spans = [_spans(*image.shape[:2]) for image in images]
    tiles = [image[:, left:right] for image, own in zip(images, spans, strict=True) for left, right in own]
    found = iter(detector(tiles))
    return [_joined([next(found) for _ in own], own) for own in spans]


def _spans(height: int, width: int) -> np.ndarray:
    """(N, 2) first and last columns."""
    overlap = OVERLAP * height
    count = int(np.clip(np.ceil((width - overlap) / (WIDEST * height - overlap)), 1, MOST_TILES))
    lefts = np.linspace(0, width - overlap, count + 1)
    return np.column_stack([lefts[:-1], lefts[1:] + overlap]).round().astype(int)


def _joined(found: list[Detections], spans: np.ndarray) -> Detections:
    """A box belongs to the tile whose half of the overlap holds its middle."""
    if len(found) == 1:
        return found[0]
    cuts = (spans[:-1, 1] + spans[1:, 0]) / 2
    boxes = np.vstack(
        [own.boxes + np.array([left, 0, left, 0]) for own, (left, _) in zip(found, spans, strict=True)]
    )
    scores = np.concatenate([own.scores for own in found])
    labels = np.concatenate([own.labels for own in found])
    tiles = np.repeat(np.arange(len(found)), list(map(len, found)))
    # With some play, since two tiles never quite agree on a box.
    middles, play = boxes[:, ::2].mean(axis=1), (boxes[:, 2] - boxes[:, 0]) / 8
    is_own = (np.searchsorted(cuts, middles - play) <= tiles) & (
        tiles <= np.searchsorted(cuts, middles + play)
    )
    return Detections(boxes, scores, labels)[is_own].distinct(0.5, by_label=True)
