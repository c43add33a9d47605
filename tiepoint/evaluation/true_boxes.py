"""Find and read a sequence's true boxes."""

from pathlib import Path

import numpy as np

from tiepoint.evaluation import davis
from tiepoint.sources import otb


def read_true_boxes(path: Path) -> np.ndarray:
    """An OTB file or a folder of DAVIS masks, as a zero-based x, y, w, h for each frame."""
    return davis.read_boxes(path) if path.is_dir() else otb.read_boxes(path)


def find_true_boxes(sequence: Path) -> np.ndarray | None:
    """The truth where OTB or DAVIS keeps it."""
    sequence = sequence.resolve()
    places = [(sequence.parent if sequence.name == "img" else sequence) / "groundtruth_rect.txt"]
    if sequence.parent.parent.name == "JPEGImages":
        places.append(sequence.parents[2] / "Annotations" / sequence.parent.name / sequence.name)
    return next((read_true_boxes(place) for place in places if place.exists()), None)
