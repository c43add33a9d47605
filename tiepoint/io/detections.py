"""Detections to and from table rows."""

from pathlib import Path

from tiepoint.core.detections import Detections
from tiepoint.core.perception import Recorded
from tiepoint.io.tables import Columns, FrameReader, stack, unstack

_CORNERS = ("x0", "y0", "x1", "y1")


def detection_rows(found: Detections) -> Columns:
    return {"label": found.labels, "score": found.scores, **unstack(found.boxes, *_CORNERS)}


def to_detections(rows: Columns) -> Detections:
    return Detections(stack(rows, *_CORNERS), rows["score"], rows["label"])


def recorded_detections(path: Path) -> Recorded[Detections]:
    """A detections table in place of a detector. It serves one run, since it is read once, in order."""
    rows = FrameReader(path, "detections")
    return Recorded(rows.about["detector"], lambda frame, view: to_detections(rows.take(frame, view)))
