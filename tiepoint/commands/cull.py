"""`tiepoint cull` as a function."""

from pathlib import Path
from typing import Any, Unpack

import numpy as np

from tiepoint.commands.odometry import PATH_FILES, Truth, inputs, load_truth, locate_camera, path_notes
from tiepoint.commands.runner import running
from tiepoint.commands.sinks import Collector, Sampler, Sink, TableSink
from tiepoint.core.camera import Camera
from tiepoint.core.errors import TiepointError
from tiepoint.core.frame import Frame
from tiepoint.core.perception import AnyDetector, AnyExtractor
from tiepoint.core.settings import check_name
from tiepoint.detectors.registry import load_detector
from tiepoint.evaluation.cull_scores import JudgedFrame, MotionMasks, judge_frame, score_culling
from tiepoint.evaluation.odometry_scores import alignment_for
from tiepoint.io.detections import detection_rows
from tiepoint.io.images import write_image
from tiepoint.io.maps import read_map
from tiepoint.io.slam import keypoint_rows, mask_name
from tiepoint.slam.masking.masker import Masker
from tiepoint.slam.masking.methods import METHODS
from tiepoint.slam.masking.settings import CullSettings
from tiepoint.slam.results import PoseEstimate
from tiepoint.slam.slam import Slam
from tiepoint.slam.verdicts import Culled
from tiepoint.sources.base import SourceOptions
from tiepoint.sources.factory import open_source
from tiepoint.viz.cull import before_and_after, typical
from tiepoint.viz.drawing import panels

WRITES = (*PATH_FILES, "keypoints.parquet", "detections.parquet", "preview.jpg")


def cull(
    sequence: str | Path,
    output: str | Path,
    *,
    method: str = "default",
    settings: CullSettings | None = None,
    camera: str | Path | Camera | None = None,
    camera_height: float | None = None,
    right: str | Path | None = None,
    depth_scale: float | None = None,
    map: str | Path | None = None,
    device: str = "auto",
    video: bool = False,
    detector: AnyDetector | None = None,
    extractor: AnyExtractor | None = None,
    truth: Truth = None,
    **reading: Unpack[SourceOptions],
) -> dict[str, Any]:
    """Cull keypoints on moving objects, and track the camera on the rest. Returns `metrics.json`'s content.

    `detector` and `extractor` replace those of `settings`. The other arguments are as for `odometry`.
    """
    check_name(method, METHODS, "method")
    settings = settings or CullSettings()
    source = open_source(sequence, right, camera=camera, depth_scale=depth_scale, **reading)
    if METHODS[method].needs_depth and not source.has_depth:
        raise TiepointError(f"{source.name}: has no registered depth, which `method='paper'` clusters")
    saved = read_map(map) if map else None
    camera_height = source.camera_height_m if camera_height is None else camera_height
    with running(output, "cull", inputs(source, map), [*WRITES, *["annotated.mp4"] * video]) as run:
        detector = detector or load_detector(settings.detector, device)
        masker = Masker(detector, method=method, settings=settings, extractor=extractor)
        slam = Slam(source.camera, masker, camera_height=camera_height, map=saved)
        masks = run.optional(lambda: MotionMasks(source))
        judged = Collector[PoseEstimate, JudgedFrame](
            lambda frame, result: (
                run.optional(lambda: judge_frame(frame, _culled(result), masks))
                or judge_frame(frame, _culled(result), None)
            )
        )
        shown = Sampler[PoseEstimate](16)
        sinks: list[Sink[PoseEstimate]] = [
            TableSink(run.folder, "keypoints", slam.about, lambda result: keypoint_rows(_culled(result))),
            TableSink(
                run.folder,
                "detections",
                slam.about,
                lambda result: {"view": 0, **detection_rows(_culled(result).movable)},
            ),
            MaskSink(run.folder / "masks"),
            judged,
            shown,
        ]
        path, estimate = locate_camera(run, source, slam, sinks, video)
        frame, result = shown.samples[typical([_culled(each).dynamic.sum() for _, each in shown.samples])]
        write_image(run.folder / "preview.jpg", panels(before_and_after(frame, _culled(result)), 1920))
        alignment = alignment_for(path.scale, "rigid")
        scores = score_culling(
            judged.values, estimate, path.tracked, load_truth(run, source, truth, estimate), alignment
        )
        return run.report(scores | path.counts, slam.about | path.about, path_notes(path, camera_height))


class MaskSink(Sink[PoseEstimate]):
    """An image for each frame: 0 where the scene moves, and 255 elsewhere."""

    def __init__(self, folder: Path) -> None:
        self._folder = folder

    def add(self, frame: Frame, result: PoseEstimate) -> None:
        usable = (~_culled(result).moving).view(np.uint8) * np.uint8(255)
        write_image(self._folder / mask_name(frame), usable)


def _culled(result: PoseEstimate) -> Culled:
    assert result.culled
    return result.culled
