"""Stitching methods side by side on one scene."""

from collections.abc import Mapping
from pathlib import Path
from typing import Any

import cv2
import numpy as np

from tiepoint.core.scores import Scores
from tiepoint.evaluation.stitch_scores import judge_video
from tiepoint.io.images import read_image
from tiepoint.io.outputs import read_json
from tiepoint.io.rigs import read_rig
from tiepoint.io.video import read_video
from tiepoint.lab.studies.study import Study
from tiepoint.sources.base import Source
from tiepoint.viz.charts import Gallery
from tiepoint.viz.drawing import shrink
from tiepoint.viz.stitch import ghost_panels


def study_runs(runs: Mapping[str, Path], source: Source) -> Study:
    """Each run is a folder that `stitch` wrote from `source`."""
    reports = {method: read_json(run / "metrics.json") for method, run in runs.items()}
    results: dict[str, Scores] = {}
    settings: dict[str, Any] = {}
    for method, run in runs.items():
        results[method] = {
            name: value for name, value in reports[method]["scores"].items() if name != "frames"
        }
        settings |= reports[method]["settings"]
        if not source.is_still:
            results[method] |= judge_video(read_rig(run / "rig.json"), source, run / "panorama.mp4")
    study = Study(results, {"settings": settings})

    start_s = next(iter(source)).time_s
    frame = next(frame for frame in source if all(image is not None for image in frame.images))
    views = {f"input {number + 1}": shrink(image, 596) for number, image in enumerate(frame.views)}
    study.show(
        "inputs.jpg", "The inputs" + ("" if source.is_still else f" at frame {frame.index}"), Gallery(views)
    )
    shown = {method: _panorama(run, frame.time_s - start_s) for method, run in runs.items()}
    if (stock := _stock_panorama(frame.views)) is not None:
        shown["cv2.Stitcher"] = stock
    shown = {name: shrink(image, 896) for name, image in shown.items()}
    study.show("panoramas.jpg", "Each method's panorama", Gallery(shown))
    for method in (method for method in runs if "painted_out_share" in results[method]):
        size = read_rig(runs[method] / "rig.json").size
        if ghosts := ghost_panels(read_image(runs[method] / "preview.jpg"), size):
            study.show("ghosts.jpg", "Ghosts before and after the paper's Poisson removal", Gallery(ghosts))
    return study


def _stock_panorama(images: list[np.ndarray]) -> np.ndarray | None:
    """What OpenCV makes of the same views, to look at beside ours. One thread makes it repeat."""
    threads = cv2.getNumThreads()
    cv2.setNumThreads(1)
    cv2.setRNGSeed(0)
    try:
        return cv2.Stitcher.create().stitch([shrink(image, 1000) for image in images])[1]
    except cv2.error:
        return None
    finally:
        cv2.setNumThreads(threads)


def _panorama(run: Path, time: float) -> np.ndarray:
    if (run / "panorama.png").exists():
        return read_image(run / "panorama.png")
    return next(image for shown, image in read_video(run / "panorama.mp4") if shown > time - 1e-3)
