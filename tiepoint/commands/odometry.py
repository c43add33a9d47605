"""`tiepoint odometry` as a function, and what `cull` shares with it."""

from collections.abc import Sequence
from contextlib import ExitStack
from operator import attrgetter
from pathlib import Path
from typing import Annotated, Any, Unpack

import numpy as np

from tiepoint.commands.dense import DENSE_FILES, Dense, DensePass, Heights, VoxelSize
from tiepoint.commands.options import (
    SOURCES,
    CameraOption,
    Device,
    KeypointCount,
    Output,
    Rerun,
    Serve,
    Video,
    Weights,
    choice,
)
from tiepoint.commands.pose_sink import PoseSink
from tiepoint.commands.rerun_scenes import show_path, show_pose
from tiepoint.commands.runner import Run, running
from tiepoint.commands.sinks import Sink, VideoSink, viewers
from tiepoint.core.errors import TiepointError, VoidError
from tiepoint.core.options import Flag
from tiepoint.core.poses import Trajectory
from tiepoint.evaluation.odometry_scores import alignment_for, score_path
from tiepoint.evaluation.trajectory import compare
from tiepoint.evaluation.trajectory_charts import paths_chart
from tiepoint.evaluation.truth import find_true_poses, read_true_poses
from tiepoint.io.maps import MAP_FILE
from tiepoint.io.outputs import atomic_directory
from tiepoint.io.slam import write_maps, write_path
from tiepoint.slam.odometry_settings import OdometrySettings
from tiepoint.slam.results import ARBITRARY, DETACHED, LOST, CameraPath, PoseEstimate
from tiepoint.slam.slam import METHODS, Slam
from tiepoint.sources.base import Source, SourceOptions
from tiepoint.sources.factory import open_source
from tiepoint.viz.charts import save_plots
from tiepoint.viz.slam import LivePicture

PATH_FILES = ("poses.parquet", "poses.txt", "trajectory.txt", "map.ply", MAP_FILE)
Truth = str | Path | Trajectory | None
Footage = Annotated[str | Path, Flag(f"One camera, two, or depth: {SOURCES}")]
CameraHeight = Annotated[float | None, Flag("Over the road, in metres: gives one camera its scale.")]
Right = Annotated[str | Path | None, Flag("The right camera's video or frame folder.")]
DepthScale = Annotated[float | None, Flag("Depth units per metre: 1000 for millimetres.")]
MapOption = Annotated[str | Path | None, Flag("An earlier run's folder or map file: find the camera in it.")]
Localise = Annotated[bool, Flag("Only find the camera in the map, and add nothing to it.")]
World = Annotated[str, Flag("camera: the first camera's frame. level: z points up, which needs an IMU.")]


def odometry(
    sequence: Footage,
    output: Output,
    *,
    method: Annotated[str, choice(METHODS)] = "default",
    settings: OdometrySettings | None = None,
    camera: CameraOption = None,
    camera_height: CameraHeight = None,
    right: Right = None,
    depth_scale: DepthScale = None,
    keypoints: KeypointCount = None,
    map: MapOption = None,
    localise: Localise = False,
    world: World = "camera",
    dense: Dense = False,
    voxel_m: VoxelSize = None,
    heights_m: Heights = None,
    weights: Weights = None,
    device: Device = "auto",
    video: Video = False,
    rerun: Rerun = None,
    serve: Serve = None,
    truth: Truth = None,
    **reading: Unpack[SourceOptions],
) -> dict[str, Any]:
    """Estimate a camera's trajectory through any source. Returns the content of `metrics.json`.

    `truth` is for scoring, where it does not lie beside the sequence.

    Example: tiepoint odometry drive.mp4 --camera camera.yaml --camera-height 1.3 -o out
    """
    settings = (settings or OdometrySettings()).changed(keypoints=keypoints)
    row = METHODS[method]
    source = open_source(
        sequence,
        right,
        camera=camera,
        depth_scale=depth_scale,
        reads_depth=row.uses_depth,
        reads_imu=row.uses_imu,
        **reading,
    )
    if camera_height is None and row.takes("camera_height"):
        camera_height = source.camera_height_m
    slam = Slam(
        source.camera,
        method=method,
        settings=settings,
        camera_height=camera_height,
        map=map,
        localise=localise,
        world=world,
        realtime=source.is_live,
        history=not source.is_live,
        weights=weights,
        device=device,
    )
    second_pass = DensePass.asked(source, dense, voxel_m, heights_m)
    writes = [*PATH_FILES, "preview.png", *DENSE_FILES * dense, *["annotated.mp4"] * video]
    with running(output, "odometry", inputs(source, map), writes, source.is_live, rerun) as run:
        path, estimate = locate_camera(run, source, slam, [], video, map, serve)
        true_path = load_truth(run, source, truth, estimate)
        alignment = alignment_for(path.scale)
        alignment = compare(estimate, true_path).possible(alignment) if true_path else alignment
        unit = "arbitrary unit" if path.scale == ARBITRARY and not true_path else "m"
        save_plots(run.folder / "preview.png", paths_chart({method: estimate}, true_path, alignment, unit))
        scores = score_path(estimate, path.tracked, true_path, alignment)
        about = slam.about | path.about | {"alignment": alignment}
        fused, notes = second_pass.write(run, path) if second_pass else ({}, [])
        return run.report(
            scores | path.counts | fused | {"frames": run.count},
            about,
            [*path_notes(path, camera_height), *notes],
        )


def locate_camera(
    run: Run,
    source: Source,
    slam: Slam,
    sinks: Sequence[Sink[PoseEstimate]],
    video: bool,
    map: str | Path | None,
    serve: str | int | None,
) -> tuple[CameraPath, Trajectory]:
    """Feed the source to `slam`, and write its poses and its map."""
    about = slam.about | {"is_timed": source.is_timed}
    live = PoseSink(run, about)
    film = [VideoSink(run.folder / "annotated.mp4", LivePicture(), source.is_live)] if video else []
    with ExitStack() as stack:
        watched = viewers(
            stack, serve, source.is_live, LivePicture(), title="camera", state=attrgetter("state")
        )
        final = run.feed(source, slam, [live, *sinks, *film, *watched, *run.recorded(show_pose)])
    frames, path = live.kept(final)
    with atomic_directory(run.folder) as refined:
        if len(final.states) == run.count == len(frames):
            write_path(refined, final, frames, about | final.about)
        else:
            write_maps(refined, final)
    if run.rerun:
        show_path(run.rerun, path)
    if map and not final.is_anchored:
        run.fail(
            TiepointError(f"{source.name}: no place of the map {map} was recognised, so no pose lies in it")
        )
    elif not sinks and np.count_nonzero(path.states != LOST) <= 1 < len(path.states):
        raise VoidError(
            f"{source.name}: no frame could be tracked; the images hold too few corners, or lie too far apart"
        )
    return path, Trajectory(path.world_from_camera, frames, path.times_s if source.is_timed else None)


def inputs(source: Source, map: str | Path | None) -> list[Path]:
    """What the run must not replace."""
    saved = [Path(map) / MAP_FILE if Path(map).is_dir() else Path(map)] if map else []
    return [*source.paths, *saved]


def load_truth(run: Run, source: Source, truth: Truth, estimate: Trajectory) -> Trajectory | None:
    """None also for a truth that is broken, or that cannot be paired with the estimate."""

    def read() -> Trajectory | None:
        if truth is None:
            found = find_true_poses(source.paths[0]) if source.paths else None
        else:
            found = truth if isinstance(truth, Trajectory) else read_true_poses(Path(truth))
        return compare(estimate, found).truth if found else None

    return run.optional(read)


def path_notes(path: CameraPath, camera_height: float | None) -> list[str]:
    notes = list(path.notes)
    if path.scale == ARBITRARY:
        cause = "too little road was seen" if camera_height else "`camera_height` would give metres"
        notes.append(f"the scale is arbitrary: {cause}")
    if offset_px := path.disparity_offset_px:
        notes.append(f"the pair's disparities were corrected by {offset_px:+.1f} px; calibrate it again")
    if detached := np.count_nonzero(path.states == DETACHED):
        notes.append(f"{detached} poses lie in later maps or a new unit of length, so their place is a guess")
    return notes
