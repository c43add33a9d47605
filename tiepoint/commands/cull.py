"""`tiepoint cull` as a function."""

from pathlib import Path
from typing import Annotated, Any, Unpack

import cv2
import numpy as np

from tiepoint.commands.dense import DENSE_FILES, Dense, DensePass, Heights, VoxelSize
from tiepoint.commands.odometry import (
    PATH_FILES,
    CameraHeight,
    DepthScale,
    Footage,
    Localise,
    MapOption,
    Right,
    Truth,
    World,
    inputs,
    load_truth,
    locate_camera,
    path_notes,
)
from tiepoint.commands.options import (
    CameraOption,
    DetectorOption,
    Device,
    KeypointCount,
    Output,
    Rerun,
    Serve,
    Video,
    choice,
    split_detector,
)
from tiepoint.commands.runner import Run, running
from tiepoint.commands.sinks import Sampler, Sink, TableSink
from tiepoint.core.errors import TiepointError
from tiepoint.core.frame import Frame
from tiepoint.core.options import Flag
from tiepoint.core.perception import AnyExtractor
from tiepoint.detectors.registry import load_detector
from tiepoint.evaluation.cull_scores import JudgedFrame, MotionMasks, judge_frame, score_culling
from tiepoint.evaluation.odometry_scores import alignment_for
from tiepoint.io.detections import detection_rows
from tiepoint.io.images import decode_image, write_image
from tiepoint.io.maps import read_map
from tiepoint.io.slam import keypoint_rows, mask_name
from tiepoint.slam.masking.masker import Masker
from tiepoint.slam.masking.methods import METHODS
from tiepoint.slam.masking.settings import CullSettings
from tiepoint.slam.results import PoseEstimate
from tiepoint.slam.slam import Slam
from tiepoint.slam.verdicts import Culled
from tiepoint.sources.base import Source, SourceOptions
from tiepoint.sources.factory import open_source
from tiepoint.viz.cull import before_and_after, typical
from tiepoint.viz.drawing import panels

WRITES = (*PATH_FILES, "keypoints.parquet", "detections.parquet", "preview.jpg")


def cull(
    sequence: Footage,
    output: Output,
    *,
    method: Annotated[str, choice(METHODS)] = "default",
    settings: CullSettings | None = None,
    detector: DetectorOption = None,
    keypoints: KeypointCount = None,
    camera: CameraOption = None,
    camera_height: CameraHeight = None,
    right: Right = None,
    depth_scale: DepthScale = None,
    seed: Annotated[int | None, Flag("Seeds the tracker's RANSAC.")] = None,
    map: MapOption = None,
    localise: Localise = False,
    world: World = "camera",
    dense: Dense = False,
    voxel_m: VoxelSize = None,
    heights_m: Heights = None,
    device: Device = "auto",
    video: Video = False,
    rerun: Rerun = None,
    serve: Serve = None,
    extractor: AnyExtractor | None = None,
    truth: Truth = None,
    **reading: Unpack[SourceOptions],
) -> dict[str, Any]:
    """Cull keypoints on moving objects, and track the camera on the rest. Returns `metrics.json`'s content.

    `detector` may also be a callable. That and `extractor` replace those of `settings`.

    Example: tiepoint cull office --camera 525,525,320,240 --depth-scale 1000 -o out
    """
    needs_depth = METHODS[method].needs_depth
    named, own_detector = split_detector(detector)
    settings = (settings or CullSettings()).changed(
        detector=named, features={"count": keypoints}, mapping={"seed": seed}
    )
    source = open_source(sequence, right, camera=camera, depth_scale=depth_scale, **reading)
    if needs_depth and not source.has_depth:
        raise TiepointError(f"{source.name}: has no registered depth, which `method='{method}'` needs")
    saved = read_map(map) if map else None
    camera_height = source.camera_height_m if camera_height is None else camera_height
    second_pass = DensePass.asked(source, dense, voxel_m, heights_m)
    writes = [*WRITES, *DENSE_FILES * dense, *["annotated.mp4"] * video, *["masks/*.png"] * source.is_live]
    with running(output, "cull", inputs(source, map), writes, source.is_live, rerun) as run:
        own_detector = own_detector or load_detector(settings.detector, device)
        masker = Masker(own_detector, method=method, settings=settings, extractor=extractor)
        slam = Slam(
            source.camera,
            masker,
            camera_height=camera_height,
            map=saved,
            localise=localise,
            world=world,
            realtime=source.is_live,
            history=not source.is_live,
        )
        judged = _Judge(run, source)
        masks = MaskSink(run.folder / "masks")
        shown = Sampler[PoseEstimate](16)
        sinks: list[Sink[PoseEstimate]] = [
            TableSink(run.table("keypoints", slam.about), lambda result: keypoint_rows(_culled(result))),
            TableSink(
                run.table("detections", slam.about),
                lambda result: {"view": 0, **detection_rows(_culled(result).movable)},
            ),
            masks,
            judged,
            shown,
        ]
        path, estimate = locate_camera(run, source, slam, sinks, video, map, serve)
        frame, result = shown.samples[typical([_culled(each).dynamic.sum() for _, each in shown.samples])]
        write_image(run.folder / "preview.jpg", panels(before_and_after(frame, _culled(result)), 1920))
        alignment = alignment_for(path.scale, "rigid")
        scores = score_culling(
            [judged.total], estimate, path.tracked, load_truth(run, source, truth, estimate), alignment
        )
        fused, notes = second_pass.write(run, path, masks.read) if second_pass else ({}, [])
        return run.report(
            scores | path.counts | fused | {"frames": run.count},
            slam.about | path.about,
            [*path_notes(path, camera_height), *notes],
        )


class MaskSink(Sink[PoseEstimate]):
    """An image for each frame: 0 where the scene moves, and 255 elsewhere."""

    def __init__(self, folder: Path) -> None:
        self._folder = folder

    def add(self, frame: Frame, result: PoseEstimate) -> None:
        usable = (~_culled(result).moving).view(np.uint8) * np.uint8(255)
        write_image(self._folder / mask_name(frame), usable)

    def read(self, frame: Frame) -> np.ndarray:
        """Where the scene moves."""
        return decode_image(self._folder / mask_name(frame), cv2.IMREAD_GRAYSCALE) == 0


class _Judge(Sink[PoseEstimate]):
    """Counts the keypoints, against the true masks where the sequence has them."""

    def __init__(self, run: Run, source: Source) -> None:
        self.total = JudgedFrame()
        self._run = run
        self._masks = run.optional(lambda: MotionMasks(source))

    def add(self, frame: Frame, result: PoseEstimate) -> None:
        judged = self._run.optional(lambda: judge_frame(frame, _culled(result), self._masks))
        self.total += judged or judge_frame(frame, _culled(result), None)


def _culled(result: PoseEstimate) -> Culled:
    assert result.culled
    return result.culled
