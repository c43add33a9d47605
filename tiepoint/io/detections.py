"""Detections to and from table rows."""

from tiepoint.detectors.base import Detections
from tiepoint.io.tables import Columns, stack, unstack

_CORNERS = ("x0", "y0", "x1", "y1")


def detection_rows(found: Detections) -> Columns:
    return {"label": found.labels, "score": found.scores, **unstack(found.boxes, *_CORNERS)}


def to_detections(rows: Columns) -> Detections:
    return Detections(stack(rows, *_CORNERS), rows["score"], rows["label"])
