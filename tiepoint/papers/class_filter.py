"""The stereo paper's method (Zhang and Niu): match descriptors, and keep those within boxes of one class."""

from collections.abc import Iterable
from dataclasses import replace

import numpy as np

from tiepoint.core.frame import Frame
from tiepoint.core.perception import AnyExtractor
from tiepoint.core.pixels import inside
from tiepoint.features.matching import match_mutual
from tiepoint.features.registry import load_extractor
from tiepoint.stereo.results import BACKGROUND, StereoMatches, StereoObjects
from tiepoint.stereo.settings import ClassFilterSettings


class PlainMatcher:
    """The baseline: every pair of mutually nearest descriptors."""

    views: int | None = None

    def __init__(
        self, settings: ClassFilterSettings, is_timed: bool, extractor: AnyExtractor | None = None
    ) -> None:
        self._label_score = settings.label_score
        self.extractor = extractor or load_extractor(settings.features.type, settings.features.count)

    def look_ahead(self, frames: Iterable[Frame]) -> None:
        """It gives no distances, so it has no use for that."""

    def step(self, frame: Frame) -> StereoMatches:
        assert frame.keypoints and frame.detections
        left_points, right_points = frame.keypoints
        left, right = (found[found.scores > self._label_score] for found in frame.detections)
        pairs = match_mutual(left_points.descriptors, right_points.descriptors)
        left_xy = left_points.xy[pairs[:, 0]]
        right_xy = right_points.xy[pairs[:, 1]]
        alike = right.labels[:, None] == left.labels
        # (M, B): the match starts in this left box, and ends in a right box of the same class.
        same_class = inside(left_xy, left.boxes) & (inside(right_xy, right.boxes) @ alike)
        owners = np.column_stack([~same_class.any(axis=1), same_class]).argmax(axis=1) - 1
        shifts = left_xy[:, 0] - right_xy[:, 0]
        disparity = np.array([np.median(shifts[own]) if own.any() else np.nan for own in same_class.T])
        objects = replace(StereoObjects.unmeasured(left), support=same_class.sum(axis=0), disparity=disparity)
        return StereoMatches(left_xy, right_xy, owners, objects)


class ClassFilter(PlainMatcher):
    def step(self, frame: Frame) -> StereoMatches:
        found = super().step(frame)
        kept = found.owners != BACKGROUND
        return StereoMatches(found.left_xy[kept], found.right_xy[kept], found.owners[kept], found.objects)
