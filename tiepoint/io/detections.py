"""Detections to and from table rows."""

from collections.abc import Iterable
from pathlib import Path

from tiepoint.core.detections import Detections, Detector
from tiepoint.core.frame import Frame
from tiepoint.core.perception import Perception, Recorded
from tiepoint.io.outputs import atomic_directory
from tiepoint.io.tables import Columns, FrameReader, TableWriter, stack, unstack
from tiepoint.runtime.progress import progress

_CORNERS = ("x0", "y0", "x1", "y1")


def detection_rows(found: Detections) -> Columns:
    return {"label": found.labels, "score": found.scores, **unstack(found.boxes, *_CORNERS)}


def to_detections(rows: Columns) -> Detections:
    return Detections(stack(rows, *_CORNERS), rows["score"], rows["label"])


def write_detections(path: Path, frames: Iterable[Frame], detector: Detector, batch: int) -> None:
    """The objects in every view of every frame."""
    perception = Perception(detector, batch=batch)
    with (
        atomic_directory(path.parent) as folder,
        TableWriter(folder / path.name, "detections", perception.about) as table,
    ):
        for frame in progress(perception.stream(frames), "detecting"):
            for view, found in enumerate(frame.detections or ()):
                table.add(frame=frame.index, view=view, **detection_rows(found))


def recorded_detections(path: Path) -> Recorded[Detections]:
    """A detections table in place of a detector. It serves one run, since it is read once, in order."""
    rows = FrameReader(path, "detections")
    return Recorded(rows.about["detector"], lambda frame, view: to_detections(rows.take(frame, view)))
