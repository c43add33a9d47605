"""The paper's method (Zhang and Niu): match descriptors, and keep those within boxes of one class."""

import numpy as np

from tiepoint.core.pixels import inside
from tiepoint.features.matching import match_mutual
from tiepoint.stereo.results import StereoMatches, View


def match_descriptors(left: View, right: View, filters: bool) -> StereoMatches:
    assert left.keypoints is not None and right.keypoints is not None
    pairs = match_mutual(left.keypoints.descriptors, right.keypoints.descriptors)
    left_xy, right_xy = left.keypoints.xy[pairs[:, 0]], right.keypoints.xy[pairs[:, 1]]
    # (M, B): the match starts in this left box, and ends in a right box of the same class.
    alike = right.detections.labels[:, None] == left.detections.labels
    same_class = inside(left_xy, left.detections.boxes) & (inside(right_xy, right.detections.boxes) @ alike)
    owners = np.column_stack([~same_class.any(axis=1), same_class]).argmax(axis=1) - 1
    kept = (owners >= 0) | (not filters)
    shifts = left_xy[:, 0] - right_xy[:, 0]
    disparity = np.array([np.median(shifts[own]) if own.any() else np.nan for own in same_class.T])
    measures = {"support": same_class.sum(axis=0), "disparity": disparity}
    return StereoMatches(left_xy[kept], right_xy[kept], owners[kept], left.detections, measures)
