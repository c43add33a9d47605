"""Pictures of stereo matches."""

from pathlib import Path

import numpy as np

from tiepoint.datasets.footage import Frame
from tiepoint.detectors.table import to_detections
from tiepoint.drawing import SKY, VERMILION, YELLOW, draw_boxes, draw_matches
from tiepoint.metrics.matches import CORRECT_PX
from tiepoint.tables import FrameReader, stack

MOST_LINES = 200


def match_lines(run: Path, frame: Frame) -> np.ndarray:
    """The left view's objects and an even choice of the matches; those that leave their row are red."""
    rows = FrameReader(run / "matches.parquet", "matches").take(frame.index)
    objects = to_detections(FrameReader(run / "objects.parquet", "objects").take(frame.index))
    left, right = (view.copy() for view in frame.views)
    draw_boxes(left, objects.boxes, YELLOW, objects.labels)
    ends = stack(rows, "x0", "y0", "x1", "y1")[:: max(1, -(-len(rows["x0"]) // MOST_LINES))]
    off_row = np.abs(ends[:, 1] - ends[:, 3]) > CORRECT_PX
    return draw_matches([left, right], ends[:, :2], ends[:, 2:], np.where(off_row[:, None], VERMILION, SKY))
