"""Match stereo pairs, and write their tables."""

from collections.abc import Iterable
from functools import lru_cache
from pathlib import Path

import numpy as np

from tiepoint.core.errors import TiepointError
from tiepoint.core.homography import size_of
from tiepoint.core.progress import progress
from tiepoint.core.rectification import Rectifier
from tiepoint.io.calibration import Calibration, calibration_beside
from tiepoint.io.detections import detection_rows
from tiepoint.io.tables import TableWriter, unstack
from tiepoint.sources.footage import Footage
from tiepoint.stereo.methods import METHODS
from tiepoint.stereo.results import View
from tiepoint.stereo.settings import StereoSettings


def match_pairs(
    footage: Footage,
    pairs: Iterable[tuple[int, View, View]],
    folder: Path,
    *,
    method: str,
    settings: StereoSettings,
    detector: str,
) -> list[int]:
    """`pairs` gives each frame's number with its left and right views.

    Returns the frames that were refused. Only the first pair's refusal ends the run: later, it is a wiper.
    """
    about = {
        "method": method,
        "detector": detector,
        "settings": settings.model_dump(exclude={"detector": {"model"}}),
    }
    rectifier_for, refused = lru_cache(1)(Rectifier), []
    with (
        TableWriter(folder / "matches.parquet", "matches", about) as matches_table,
        TableWriter(folder / "objects.parquet", "objects", about) as objects_table,
    ):
        for frame, left, right in progress(pairs, "matching", footage.count, "pair"):
            rectifier = None
            if (known := _calibration(footage, frame)) and known.right:
                rectifier = rectifier_for(known.camera, known.right, size_of(left.image), footage.path)
            try:
                found = METHODS[method].match(left, right, rectifier, settings)
            except TiepointError as error:
                if frame > footage.span[0]:
                    refused.append(frame)
                    continue
                name = footage.shots[frame].image if footage.shots else f"{footage.path}, frame {frame}"
                raise TiepointError(f"{name}: {error}") from None
            ends = unstack(found.left_xy, "x0", "y0") | unstack(found.right_xy, "x1", "y1")
            owners = np.where(found.owners >= 0, found.owners, np.nan)
            matches_table.add(frame=frame, view0=0, view1=1, **ends, object=owners)
            numbers = np.arange(len(found.objects.boxes))
            objects_table.add(frame=frame, object=numbers, **detection_rows(found.objects), **found.measures)
    return refused


def _calibration(footage: Footage, frame: int) -> Calibration | None:
    if footage.camera:
        return Calibration(footage.camera, footage.right)
    return calibration_beside(footage.shots[frame].image) if footage.shots else None
