"""`tiepoint track` as a function."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any

import numpy as np

from tiepoint.datasets.layouts import open_footage
from tiepoint.datasets.text import split_fields
from tiepoint.datasets.truth import find_true_boxes
from tiepoint.errors import TiepointError
from tiepoint.features.registry import load_extractor
from tiepoint.media.images import write_image
from tiepoint.media.video import write_video
from tiepoint.outputs import staged, write_metrics
from tiepoint.settings import check_name
from tiepoint.tables import read_about
from tiepoint.track.pictures import annotate, strip
from tiepoint.track.run import track_frames
from tiepoint.track.scoring import score_run
from tiepoint.track.settings import TrackSettings
from tiepoint.track.tracker import METHODS


def track(
    sequence: str | Path,
    output: str | Path,
    *,
    box: Sequence[float] | str,
    method: str = "paper",
    settings: TrackSettings | None = None,
    frames: str | None = None,
    video: bool = False,
) -> dict[str, Any]:
    """Follow the target in `box` through a video or a folder of images.

    `box` is the zero-based X, Y, W, H in the first of `frames`, a range "A:B". Returns the content of
    `metrics.json`.
    """
    check_name(method, METHODS, "method")
    settings, start = settings or TrackSettings(), _parse_box(box)
    footage, truth = open_footage(sequence, frames), find_true_boxes(Path(sequence))
    extract = load_extractor(settings.features.type, settings.features.count)
    with staged(output) as run:
        track_frames(
            footage, lambda frame: extract(frame.image), run, box=start, method=method, settings=settings
        )
        write_image(run / "preview.jpg", strip({method: run}, footage))
        if video:
            write_video(run / "annotated.mp4", annotate({method: run}, footage))
        return write_metrics(run, score_run(run, truth), read_about(run / "boxes.parquet", "boxes"))


def _parse_box(box: Sequence[float] | str) -> np.ndarray:
    try:
        values = np.array(split_fields(box) if isinstance(box, str) else box, np.float64)
        return np.asarray_chkfinite(values.reshape(4))
    except ValueError:
        raise TiepointError(f"box {box}: expected four numbers X,Y,W,H") from None
