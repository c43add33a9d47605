"""Stitching methods side by side on one scene."""

from collections.abc import Mapping
from pathlib import Path

import cv2
import numpy as np

from tiepoint.evaluation.stitch_scores import first_time, score_scene
from tiepoint.io.images import read_image
from tiepoint.io.video import read_video
from tiepoint.lab.studies.study import Study
from tiepoint.sources.inputs import Inputs
from tiepoint.stitching.settings import METHODS, StitchSettings
from tiepoint.viz.drawing import panels, shrink
from tiepoint.viz.ghosts import before_and_after, fuse_again, telling_frame


def study_scene(runs: Mapping[str, tuple[Path, Path]], inputs: Inputs, settings: StitchSettings) -> Study:
    """Each run is its registration's folder and its fusion's."""
    results = {method: score_scene(run, inputs, method) for method, (_, run) in runs.items()}
    study, instant = Study(results, {"settings": settings.model_dump()}), next(inputs.complete_instants())
    removal = next((method for method in runs if METHODS[method].removes_ghosts), None)
    if removal:
        registration, fusion = runs[removal]
        instant, fused = next(
            fuse_again(inputs, registration, removal, settings.ghosts, telling_frame(fusion))
        )
    views = {f"input {number + 1}": shrink(image, 596) for number, image in instant.images.items()}
    study.show(
        "inputs.jpg",
        "The inputs" + ("" if inputs.are_photos else f" at frame {instant.index}"),
        panels(views),
    )
    shown = {m: _panorama(run, instant.time - first_time(inputs, m)) for m, (_, run) in runs.items()}
    if (stock := _stock_panorama(list(instant.images.values()))) is not None:
        shown["cv2.Stitcher"] = stock
    study.show(
        "panoramas.jpg",
        "Each method's panorama",
        panels({name: shrink(image, 896) for name, image in shown.items()}),
    )
    if removal:
        study.show(
            "ghosts.jpg", "Ghosts before and after the paper's Poisson removal", before_and_after(fused)
        )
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
