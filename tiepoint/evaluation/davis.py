"""DAVIS masks as boxes."""

from collections import defaultdict
from pathlib import Path

import cv2
import numpy as np

from tiepoint.core.errors import TiepointError, first_line
from tiepoint.io.images import list_images

VOID = 255


def read_objects(folder: Path) -> dict[int, np.ndarray]:
    """For each object, its bounds (F, 4) as x, y, w, h in every frame; empty where it is out of view."""
    files = list_images(folder)
    objects: dict[int, np.ndarray] = defaultdict(lambda: np.zeros((len(files), 4)))
    for frame, path in enumerate(files):
        labels = _read_labels(path)
        for label in np.unique(labels[labels > 0]).tolist():
            objects[label][frame] = cv2.boundingRect((labels == label).view(np.uint8))
    if not objects:
        raise TiepointError(f"{folder}: its masks show no object")
    return dict(sorted(objects.items()))


def _read_labels(path: Path) -> np.ndarray:
    """The 2016 edition's masks are white on black. The 2017 edition's number their objects in a palette."""
    from PIL import Image

    try:
        with Image.open(path) as mask:
            if mask.mode == "P":
                return np.where(np.asarray(mask) == VOID, 0, np.asarray(mask))
            return np.asarray(mask.convert("RGB")) @ np.array([1 << 16, 1 << 8, 1])
    except OSError as error:
        raise TiepointError(f"{path}: not a readable mask ({first_line(error)})") from None
