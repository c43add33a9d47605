"""What every detector takes and gives."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Self

import numpy as np

from tiepoint.core.errors import TiepointError
from tiepoint.core.pixels import intersection_over_union


@dataclass(frozen=True, eq=False)
class Detections:
    """The objects in one image. A box with several labels has several rows.

    Args:
        boxes: (N, 4) corners x0, y0, x1, y1 in pixels.
        scores: (N,) from 0 to 1.
        labels: (N,) class names. Any will do; the built-in lists of classes use COCO's.

    Example:
        >>> found = Detections([[10, 20, 50, 90], [5, 5, 9, 9]], [0.9, 0.2], ["heron", "gull"])
        >>> found[found.scores > 0.5].labels.tolist()
        ['heron']
    """

    boxes: np.ndarray
    scores: np.ndarray
    labels: np.ndarray

    def __post_init__(self) -> None:
        boxes = np.asarray(self.boxes, np.float32)
        scores = np.asarray(self.scores, np.float32)
        labels = np.array([str(label) for label in self.labels], object)
        if boxes.size != 4 * len(labels) or scores.shape != labels.shape:
            shapes = f"{boxes.shape}, {scores.shape} and {labels.shape}"
            raise TiepointError(f"detections need boxes (N, 4), scores (N,) and labels (N,), not {shapes}")
        if not np.isfinite(boxes).all():
            raise TiepointError("a detection's box holds NaN or infinity")
        object.__setattr__(self, "boxes", boxes.reshape(-1, 4))
        object.__setattr__(self, "scores", scores)
        object.__setattr__(self, "labels", labels)

    def __len__(self) -> int:
        return len(self.boxes)

    def __getitem__(self, chosen: np.ndarray) -> Self:
        return type(self)(self.boxes[chosen], self.scores[chosen], self.labels[chosen])

    def distinct(self, most_overlap: float = 0.7, *, by_label: bool = False, groups: bool = True) -> Self:
        """One box for each object, the surest first. A box goes if it overlaps a surer one by more.

        With `by_label` the two must have one label. Without `groups`, a box also goes if a surer one
        fills a good part of it, since it then spans several objects.
        """
        ranked = self[np.argsort(-self.scores, kind="stable")]
        boxes = ranked.boxes.astype(float)
        overlap = intersection_over_union(boxes[:, None], boxes)
        is_double = overlap > most_overlap
        if not groups:
            areas = (boxes[:, 2:] - boxes[:, :2]).prod(axis=1)
            shared = overlap * (areas[:, None] + areas) / (1 + overlap)
            is_double |= (shared > 0.9 * areas) & (overlap > 0.25)
        if by_label:
            is_double &= ranked.labels == ranked.labels[:, None]
        return ranked[np.flatnonzero(~np.tril(is_double, -1).any(axis=1))]

    @classmethod
    def none(cls) -> Self:
        return cls(np.empty((0, 4)), np.empty(0), np.empty(0))

    @classmethod
    def in_image(
        cls, unit_boxes: np.ndarray, scores: np.ndarray, labels: list[str], image: np.ndarray
    ) -> Self:
        """From boxes that run from 0 at the image's top left edge to 1 at its bottom right edge."""
        boxes = unit_boxes.reshape(-1, 4).clip(0, 1) * np.tile(image.shape[1::-1], 2) - 0.5
        return cls(boxes, scores, np.array(labels, object))


Detector = Callable[[Sequence[np.ndarray]], Sequence[Detections]]
"""From a list of BGR images to the objects in each. Its `name`, if it has one, goes into the results."""
