"""What every detector takes and gives."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from itertools import islice
from typing import Protocol, TypeVar

import cv2
import numpy as np
from pydantic import Field, PositiveInt

from tiepoint.core.detections import Detections
from tiepoint.core.settings import Settings, Share

DEFAULT_MODEL = "facebook/detr-resnet-50"
SUPPRESS_OVERLAP = 0.45
Item = TypeVar("Item")


class DetectorSettings(Settings):
    """`model` is a name or a file. `size` is the short side in pixels, for models that take any size."""

    model: str = DEFAULT_MODEL
    size: int | None = Field(default=None, ge=32, le=2048)
    score: Share = 0.5
    batch: PositiveInt = 4


class Detector(Protocol):
    name: str
    """Says which model made a result, without any folder of the user's."""

    def __call__(self, images: Sequence[np.ndarray]) -> list[Detections]: ...


def decode_scores(
    unit_boxes: np.ndarray, class_scores: np.ndarray, names: Sequence[str], least: float, image: np.ndarray
) -> Detections:
    """Every class over `least` of every candidate (N, 4) with scores (N, C), suppressed class by class."""
    rows, classes = np.nonzero(class_scores > least)
    boxes, scores = unit_boxes[rows].astype(np.float64), class_scores[rows, classes]
    xywh = np.column_stack([boxes[:, :2], boxes[:, 2:] - boxes[:, :2]])
    kept = np.array(
        cv2.dnn.NMSBoxesBatched(xywh.tolist(), scores.tolist(), classes.tolist(), least, SUPPRESS_OVERLAP),
        int,
    )
    return Detections.in_image(boxes[kept], scores[kept], [names[index] for index in classes[kept]], image)


def detect_each(
    detector: Detector, items: Iterable[Item], images_of: Callable[[Item], list[np.ndarray]], batch: int
) -> Iterator[tuple[Item, list[Detections]]]:
    """Stream items with the detections in each of their images, `batch` items at a time."""
    items = iter(items)
    while chunk := list(islice(items, batch)):
        images = [image for item in chunk for image in images_of(item)]
        found = iter(detector(images) if images else [])
        for item in chunk:
            yield item, [next(found) for _ in images_of(item)]
