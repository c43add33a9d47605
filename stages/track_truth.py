"""Turn a sequence's true boxes into a table, and set the first apart: it is all that a tracker gets."""

from pathlib import Path

import numpy as np

from stages.workspace import data, param, run
from tiepoint.evaluation.true_boxes import read_true_boxes
from tiepoint.io.outputs import atomic_directory
from tiepoint.io.tables import TableWriter, unstack
from tiepoint.sources.footage import parse_span


def track_truth(name: str) -> None:
    boxes = read_true_boxes(Path(param("track", "truth", name)))
    frames, (first, _) = np.arange(len(boxes)), parse_span(param("track", "sequences", name).get("frames"))
    with atomic_directory(data("track", name)) as folder:
        (folder / "input").mkdir()
        for file, rows in (("truth.parquet", frames), ("input/start.parquet", frames[first : first + 1])):
            with TableWriter(folder / file, "boxes", {}) as table:
                table.add(frame=rows, **unstack(boxes[rows], "x", "y", "w", "h"))


if __name__ == "__main__":
    run(track_truth)
