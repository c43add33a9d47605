"""Pictures of stereo matches."""

from collections.abc import Iterable, Iterator
from pathlib import Path

import numpy as np

from tiepoint.evaluation.matches import CORRECT_PX
from tiepoint.io.tables import Columns, FrameReader, stack
from tiepoint.sources.footage import Frame
from tiepoint.viz.drawing import GREEN, SKY, VERMILION, YELLOW, draw_boxes, draw_matches

MOST_LINES = 120


def match_lines(run: Path, frames: Iterable[Frame]) -> Iterator[tuple[float, np.ndarray]]:
    """The objects, and an even choice of the matches: green on an object, red off their row, else blue."""
    matches, objects = (FrameReader(run / f"{kind}.parquet", kind) for kind in ("matches", "objects"))
    for frame in frames:
        rows, found = matches.take(frame.index), objects.take(frame.index)
        left, right = (view.copy() for view in frame.views)
        partners = stack(found, "right_x0", "right_y0", "right_x1", "right_y1")
        draw_boxes(right, partners[np.isfinite(partners[:, 0])], YELLOW)
        shown = slice(None, None, max(1, -(-len(rows["x0"]) // MOST_LINES)))
        ends = stack(rows, "x0", "y0", "x1", "y1")[shown]
        colours = np.where(np.isfinite(rows["object"][shown, None]), GREEN, SKY)
        colours[np.abs(ends[:, 1] - ends[:, 3]) > CORRECT_PX] = VERMILION
        picture = draw_matches([left, right], ends[:, :2], ends[:, 2:], colours)
        draw_boxes(picture, stack(found, "x0", "y0", "x1", "y1"), YELLOW, _captions(found))
        yield frame.time, picture


def _captions(objects: Columns) -> Iterator[str]:
    names = ("label", "disparity", "distance_m", "distance_sigma_m")
    for label, disparity, distance_m, sigma_m in zip(*(objects[name] for name in names), strict=True):
        if np.isfinite(distance_m):
            yield f"{label} {distance_m:.2f} +/- {sigma_m:.2f} m"
        else:
            yield f"{label} {disparity:.1f} px" if np.isfinite(disparity) else label
