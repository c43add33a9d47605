"""What the built-in detectors share."""

from abc import ABC, abstractmethod
from collections.abc import Sequence
from itertools import groupby

import cv2
import numpy as np
from pydantic import Field, PositiveInt

from tiepoint.core.detections import Detections
from tiepoint.core.errors import TiepointError
from tiepoint.core.frame import as_bgr
from tiepoint.core.settings import Settings, Share

DEFAULT_MODEL = "facebook/detr-resnet-50"
SUPPRESS_OVERLAP = 0.45


class DetectorSettings(Settings):
    model: str = DEFAULT_MODEL
    """A name, a file or a folder."""
    size: int | None = Field(default=None, ge=32, le=2048)
    """The short side in pixels, for models that take any size. Larger finds smaller objects, more slowly."""
    score: Share = 0.5
    """Detections that score no more are dropped."""
    batch: PositiveInt = 4
    """Frames that a job hands over at once."""
    int8: bool = True
    """On the CPU, run the default model in 8-bit integers, which is about three times as fast."""


class NetworkDetector(ABC):
    """Checks the images, and hands them on in runs of one size.

    Padding to a common size would let one image's result depend on its neighbours in the list.
    """

    name: str
    """Says which model made a result, without any folder of the user's."""
    classes: Sequence[str]
    """Every label that it can give."""
    sure_score = 0.5
    """Above this, a detection is more likely true than false."""

    def __call__(self, images: Sequence[np.ndarray]) -> list[Detections]:
        if isinstance(images, np.ndarray) and images.ndim < 4:
            raise TiepointError("a detector takes a list of images: call it as detector([image])")
        colour = [as_bgr(image) for image in images]
        if any(image.dtype != np.uint8 for image in colour):
            raise TiepointError("a detector takes uint8 images, not uint16")
        return [found for _, alike in groupby(colour, np.shape) for found in self._detect(list(alike))]

    @abstractmethod
    def _detect(self, images: list[np.ndarray]) -> list[Detections]:
        """BGR images of one size."""


def to_corners(boxes: np.ndarray) -> np.ndarray:
    """(N, 4) centres and sizes as x0, y0, x1, y1."""
    return np.hstack([boxes[:, :2] - boxes[:, 2:] / 2, boxes[:, :2] + boxes[:, 2:] / 2])


def decode_scores(
    unit_boxes: np.ndarray, class_scores: np.ndarray, names: Sequence[str], least: float, image: np.ndarray
) -> Detections:
    """Every class over `least` of every candidate (N, 4) with scores (N, C), suppressed class by class."""
    rows, classes = np.nonzero(class_scores > least)
    boxes = unit_boxes[rows].astype(np.float64)
    scores = class_scores[rows, classes]
    xywh = np.column_stack([boxes[:, :2], boxes[:, 2:] - boxes[:, :2]])
    kept = np.array(
        cv2.dnn.NMSBoxesBatched(xywh.tolist(), scores.tolist(), classes.tolist(), least, SUPPRESS_OVERLAP),
        int,
    )
    return Detections.in_image(boxes[kept], scores[kept], [names[index] for index in classes[kept]], image)
