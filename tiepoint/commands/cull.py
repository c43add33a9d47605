"""`tiepoint cull` as a function."""

from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np

from tiepoint.commands.cull_run import cull_frames
from tiepoint.core.errors import TiepointError
from tiepoint.core.settings import check_name
from tiepoint.core.threads import prefetch
from tiepoint.detectors.base import detect_each
from tiepoint.detectors.registry import load_detector
from tiepoint.evaluation.cull_scores import score_run
from tiepoint.features.registry import load_extractor
from tiepoint.io.images import write_image
from tiepoint.io.outputs import atomic_directory, write_metrics
from tiepoint.io.tables import read_about
from tiepoint.io.video import write_video
from tiepoint.masking.methods import METHODS
from tiepoint.masking.settings import CullSettings
from tiepoint.sources.checks import require_rgbd
from tiepoint.sources.footage import Frame, one_size
from tiepoint.sources.layouts import open_footage
from tiepoint.viz.cull import annotate, before_and_after, telling_frame


def cull(
    sequence: str | Path,
    output: str | Path,
    *,
    method: str = "default",
    settings: CullSettings | None = None,
    camera: str | Path | None = None,
    depth_scale: float | None = None,
    frames: str | None = None,
    device: str = "auto",
    video: bool = False,
) -> dict[str, Any]:
    """Cull keypoints on moving objects in an RGB-D folder, and track the camera on the rest.

    `camera` is a YAML file or "FX,FY,CX,CY", `depth_scale` the depth images' units per metre, and
    `frames` a range "A:B". Returns the content of `metrics.json`.
    """
    check_name(method, METHODS, "method")
    settings = settings or CullSettings()
    footage = open_footage(sequence, frames, camera)
    if depth_scale is not None:
        if not depth_scale > 0:
            raise TiepointError(f"depth scale {depth_scale}: must be above 0")
        footage = replace(footage, depth_scale=depth_scale)
    require_rgbd(footage)
    detector = load_detector(settings.detector, device)
    saving = {"describes": False} if METHODS[method].carries_boxes and settings.features.type == "orb" else {}
    extract = load_extractor(settings.features.type, settings.features.count, **saving)

    def to_detect_in(frame: Frame) -> list[np.ndarray]:
        return [frame.image] if METHODS[method].detects(frame.index - footage.span[0], settings) else []

    detected = detect_each(detector, one_size(footage), to_detect_in, settings.detector.batch)
    inputs = prefetch(
        ((frame, extract(frame.image), found[0] if found else None) for frame, found in detected), 16
    )
    with atomic_directory(output, "cull") as run:
        cull_frames(footage, inputs, run, method=method, settings=settings, detector=detector.name)
        write_image(run / "preview.jpg", before_and_after(run, telling_frame(run, footage)))
        if video:
            write_video(run / "annotated.mp4", annotate(run, footage.frames()))
        about = read_about(run / "keypoints.parquet", "keypoints")
        return write_metrics(run, score_run(run, footage.path), about)
