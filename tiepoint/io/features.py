"""Keypoints to and from the features table."""

from pathlib import Path

import numpy as np

from tiepoint.core.keypoints import Keypoints
from tiepoint.core.perception import Recorded
from tiepoint.features.registry import FEATURES
from tiepoint.io.tables import Columns, FrameReader, stack, unstack


def feature_rows(keypoints: Keypoints) -> Columns:
    descriptors = np.array([row.tobytes() for row in keypoints.descriptors], object)
    shape = {"size": keypoints.size, "angle_deg": keypoints.angle_deg}
    return {**unstack(keypoints.xy, "x", "y"), **shape, "descriptor": descriptors}


class FeatureReader:
    """Reads a features table frame by frame, in rising order."""

    def __init__(self, path: Path) -> None:
        self._rows = FrameReader(path, "features")
        self._element = FEATURES[self._rows.about["features"]["type"]]

    def take(self, frame: int, view: int = 0) -> Keypoints:
        rows = self._rows.take(frame, view)
        count = len(rows["x"])
        descriptors = np.frombuffer(b"".join(rows["descriptor"]), self._element)
        descriptors = descriptors.reshape(count, len(descriptors) // max(count, 1))
        return Keypoints(stack(rows, "x", "y"), rows["size"], rows["angle_deg"], descriptors)


def recorded_keypoints(path: Path) -> Recorded[Keypoints]:
    """A features table in place of an extractor. It serves one run, since it is read once, in order."""
    return Recorded(path.stem, FeatureReader(path).take)
