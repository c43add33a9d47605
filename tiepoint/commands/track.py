"""`tiepoint track` as a function."""

from collections.abc import Sequence
from itertools import islice
from numbers import Number
from pathlib import Path
from typing import Any

import numpy as np

from tiepoint.commands.track_run import track_frames
from tiepoint.core.errors import TiepointError
from tiepoint.core.progress import progress
from tiepoint.core.settings import check_name
from tiepoint.detectors.base import Detector
from tiepoint.detectors.coco import coco_name
from tiepoint.detectors.registry import load_detector
from tiepoint.evaluation.track_scores import score_run
from tiepoint.evaluation.true_boxes import find_true_boxes
from tiepoint.features.registry import load_extractor
from tiepoint.io.images import write_image
from tiepoint.io.outputs import atomic_directory, write_metrics
from tiepoint.io.tables import read_about
from tiepoint.io.text import split_fields
from tiepoint.io.video import write_video
from tiepoint.sources.footage import Footage, one_size
from tiepoint.sources.layouts import open_footage
from tiepoint.tracking.methods import METHODS
from tiepoint.tracking.settings import TrackSettings
from tiepoint.viz.charts import save_plots
from tiepoint.viz.track import annotate, flight_plots, strip

FIND_EVERY = 5

Box = Sequence[float] | str


def track(
    sequence: str | Path,
    output: str | Path,
    *,
    box: Box | Sequence[Box] | None = None,
    find: str | None = None,
    method: str = "default",
    settings: TrackSettings | None = None,
    frames: str | None = None,
    device: str = "auto",
    video: bool = False,
) -> dict[str, Any]:
    """Follow targets through a video or a folder of images. Returns the content of `metrics.json`.

    `box` is one or more zero-based X, Y, W, H in the first of `frames`, a range "A:B". In its place, `find`
    names a class, and every object of it in the first frame that has one is followed.
    """
    check_name(method, METHODS, "method")
    if (box is None) == (find is None):
        raise TiepointError("give either --box X,Y,W,H or --find CLASS")
    settings, footage, detector = settings or TrackSettings(), open_footage(sequence, frames), None
    if box is not None:
        start, boxes = footage.span[0], _parse_boxes(box)
    else:
        detector = load_detector(settings.detector, device)
        start, boxes = _find(footage, detector, coco_name(str(find)))
    truth = find_true_boxes(Path(sequence))
    extract = load_extractor(settings.features.type, settings.features.count)
    with atomic_directory(output, "track") as run:
        track_frames(
            one_size(footage),
            lambda frame: extract(frame.image),
            run,
            boxes=boxes,
            start=start,
            method=method,
            settings=settings,
            detector=detector.name if detector else None,
        )
        write_image(run / "preview.jpg", strip({method: run}, footage))
        save_plots(run / "flight.png", *flight_plots(run))
        if video:
            write_video(run / "annotated.mp4", annotate({method: run}, footage.frames()))
        return write_metrics(run, score_run(run, truth), read_about(run / "boxes.parquet", "boxes"))


def _parse_boxes(given: Any) -> np.ndarray:
    is_several = not isinstance(given, str) and len(given) > 0 and not isinstance(given[0], Number)
    boxes = []
    for box in given if is_several else [given]:
        try:
            values = np.array(split_fields(box) if isinstance(box, str) else box, np.float64)
            boxes.append(np.asarray_chkfinite(values.reshape(4)))
        except ValueError:
            raise TiepointError(f"box {box}: expected four numbers X,Y,W,H") from None
    return np.array(boxes)


def _find(footage: Footage, detector: Detector, label: str) -> tuple[int, np.ndarray]:
    """The first frame with such objects, and their boxes, the surest first."""
    others: set[str] = set()
    for frame in islice(
        progress(footage.frames(), f"looking for a {label}", footage.count), 0, None, FIND_EVERY
    ):
        [found] = detector([frame.image])
        others.update(found.labels)
        found = found[found.labels == label]
        if len(found.boxes):
            corners = found.boxes[np.argsort(-found.scores, kind="stable")].astype(np.float64) + 0.5
            return frame.index, np.hstack([corners[:, :2], corners[:, 2:] - corners[:, :2]])
    seen = f", only {', '.join(sorted(others))}" if others else ""
    raise TiepointError(f"{footage.path}: {detector.name} finds no {label}{seen}; give --box")
