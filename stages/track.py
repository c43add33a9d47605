"""Track a sequence's target, with each method."""

import numpy as np
from tiepoint.commands.track_run import read_boxes, track_frames

from stages.workspace import data, frames_table, param, run, settings
from tiepoint.core.errors import TiepointError
from tiepoint.io.features import FeatureReader
from tiepoint.io.outputs import atomic_directory
from tiepoint.sources.footage import one_size
from tiepoint.sources.frames_table import read_footage
from tiepoint.tracking.settings import TrackSettings


def track(name: str) -> None:
    box = param("track", "sequences", name).get("box")
    starts = np.array([box], np.float64) if box else read_boxes(data("track", name, "input/start.parquet"))
    if not len(starts):
        raise TiepointError(f"{name}: its truth ends before its first frame, so it needs a box")
    for method in param("track", "methods"):
        _track(name, starts[0], method)


def _track(name: str, box: np.ndarray, method: str) -> None:
    chosen, footage = settings(TrackSettings, "track"), read_footage(frames_table("track", name))
    features = FeatureReader(data("track", name, f"features/{chosen.features.count}.parquet"))
    with atomic_directory(data("track", name, "runs", method)) as folder:
        track_frames(
            one_size(footage),
            lambda frame: features.take(frame.index),
            folder,
            boxes=box[None],
            start=footage.span[0],
            method=method,
            settings=chosen,
        )


if __name__ == "__main__":
    run(track)
