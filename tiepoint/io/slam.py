"""The results of `Slam` to and from their tables."""

from collections.abc import Iterable, Iterator, Mapping
from pathlib import Path
from typing import Any

import numpy as np

from tiepoint.core.frame import Frame
from tiepoint.core.poses import Trajectory
from tiepoint.io.detections import to_detections
from tiepoint.io.maps import MAP_FILE, write_map
from tiepoint.io.ply import write_ply
from tiepoint.io.tables import Columns, FrameReader, TableWriter, stack, unstack
from tiepoint.io.trajectories import write_kitti, write_tum
from tiepoint.slam.results import CameraPath
from tiepoint.slam.verdicts import CODES, PROBABILITIES, REASONS, Culled


def write_path(folder: Path, path: CameraPath, frames: np.ndarray, about: Mapping[str, Any]) -> Trajectory:
    """The poses as a table and in both text formats, and the map's points if there is a map."""
    with TableWriter(folder / "poses.parquet", "poses", about) as table:
        trajectory = append_poses(folder, table, path, frames)
    write_maps(folder, path)
    return trajectory


def append_poses(folder: Path, table: TableWriter, path: CameraPath, frames: np.ndarray) -> Trajectory:
    """To the table, and to both text files."""
    table.add(
        frame=frames,
        time=path.times_s,
        world_from_camera=path.world_from_camera,
        tracked=path.tracked,
        state=path.states,
        inliers=path.inliers,
        map=path.maps,
    )
    trajectory = Trajectory(path.world_from_camera, frames, path.times_s)
    for name, write in (("poses.txt", write_kitti), ("trajectory.txt", write_tum)):
        with (folder / name).open("a") as file:
            write(file, trajectory)
    return trajectory


def write_maps(folder: Path, path: CameraPath) -> None:
    if path.points is not None and path.colours is not None:
        write_ply(folder / "map.ply", path.points, path.colours)
    if path.map:
        write_map(folder / MAP_FILE, path.map)


def keypoint_rows(culled: Culled) -> Columns:
    return unstack(culled.xy, "x", "y") | {
        "depth_m": np.where(culled.depths_m > 0, culled.depths_m, np.nan),
        "dynamic": culled.dynamic,
        "probability": PROBABILITIES[culled.reasons],
        "reason": np.array(list(REASONS), object)[culled.reasons],
        "topped_up": culled.topped_up,
    }


def mask_name(frame: Frame) -> str:
    """As COLMAP looks for the mask of the frame's image."""
    return f"{frame.name or f'{frame.index:06}.png'}.png"


def read_culled(run: Path, frames: Iterable[Frame]) -> Iterator[tuple[Frame, Culled]]:
    """Each frame with an earlier run's verdicts on its keypoints. The masks are not read."""
    keypoints, detections = (
        FrameReader(run / f"{kind}.parquet", kind) for kind in ("keypoints", "detections")
    )
    for frame in frames:
        rows = keypoints.take(frame.index)
        yield (
            frame,
            Culled(
                xy=stack(rows, "x", "y"),
                depths_m=np.nan_to_num(rows["depth_m"]),
                reasons=np.array([CODES[reason] for reason in rows["reason"]], np.uint8),
                topped_up=rows["topped_up"],
                movable=to_detections(detections.take(frame.index)),
                moving=np.zeros(frame.size[::-1], bool),
            ),
        )
