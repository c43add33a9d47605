"""Match stereo pairs, and write their tables."""

from collections.abc import Iterable
from pathlib import Path

from tiepoint.detectors.table import detection_rows
from tiepoint.stereo.matcher import View, match_views
from tiepoint.stereo.settings import StereoSettings
from tiepoint.tables import TableWriter, unstack


def match_pairs(
    pairs: Iterable[tuple[int, View, View]],
    folder: Path,
    *,
    method: str,
    settings: StereoSettings,
    detector: str,
) -> None:
    """`pairs` gives each frame's number with its left and right views."""
    about = {
        "method": method,
        "detector": detector,
        "settings": settings.model_dump(exclude={"detector": {"model"}}),
    }
    with (
        TableWriter(folder / "matches.parquet", "matches", about) as matches_table,
        TableWriter(folder / "objects.parquet", "objects", about) as objects_table,
    ):
        for frame, left, right in pairs:
            found = match_views(left, right, method)
            ends = unstack(found.left_xy, "x0", "y0") | unstack(found.right_xy, "x1", "y1")
            matches_table.add(frame=frame, view0=0, view1=1, **ends)
            objects_table.add(
                frame=frame,
                **detection_rows(left.detections),
                support=found.support,
                disparity=found.disparity,
            )
