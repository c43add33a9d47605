"""Run the tracker over a sequence, and write its tables."""

from collections.abc import Callable
from pathlib import Path

import numpy as np

from tiepoint.datasets.footage import Footage, Frame, one_size
from tiepoint.datasets.otb import write_boxes
from tiepoint.features.base import Keypoints
from tiepoint.tables import TableWriter, read_table, stack, unstack
from tiepoint.track.settings import TrackSettings
from tiepoint.track.tracker import METHODS, Tracker

BOX = ("x", "y", "w", "h")


def track_frames(
    footage: Footage,
    keypoints_of: Callable[[Frame], Keypoints],
    folder: Path,
    *,
    box: np.ndarray,
    method: str,
    settings: TrackSettings,
) -> None:
    tracker = Tracker(box, settings)
    about = {"method": method, "box": box.tolist(), "settings": settings.model_dump()}
    with TableWriter(folder / "boxes.parquet", "boxes", about) as table:
        for frame in one_size(footage):
            tracked = tracker.step(frame.image, keypoints_of(frame) if METHODS[method] else None)
            table.add(
                frame=frame.index,
                time=frame.time,
                **unstack(tracked.box[None], *BOX),
                similarity=tracked.similarity,
                iterations=tracked.iterations,
                matches=tracked.matches,
            )
    write_boxes(folder / "boxes.txt", read_boxes(folder / "boxes.parquet"))


def read_boxes(path: Path) -> np.ndarray:
    return stack(read_table(path, "boxes"), *BOX).astype(np.float64)
