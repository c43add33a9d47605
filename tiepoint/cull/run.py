"""Run the culler over a sequence, and write its tables."""

from collections.abc import Iterable
from pathlib import Path

import numpy as np

from tiepoint.cull.culler import Culler
from tiepoint.cull.settings import CullSettings
from tiepoint.datasets.footage import Footage, Frame
from tiepoint.datasets.trajectories import read_poses, write_tum
from tiepoint.detectors.base import Detections
from tiepoint.detectors.table import detection_rows
from tiepoint.errors import TiepointError
from tiepoint.features.base import Keypoints
from tiepoint.geometry.camera import Camera
from tiepoint.tables import TableWriter, unstack


def require_rgbd(footage: Footage) -> Camera:
    if not any(shot.depth for shot in footage.shots or ()):
        raise TiepointError(f"{footage.path}: has no registered depth; culling needs rgb.txt and depth.txt")
    if footage.camera is None:
        raise TiepointError(f"{footage.path}: its intrinsics are unknown; add a camera.yaml or give --camera")
    return footage.camera


def cull_frames(
    footage: Footage,
    frames: Iterable[tuple[Frame, Keypoints, Detections]],
    folder: Path,
    *,
    method: str,
    settings: CullSettings,
    detector: str,
) -> None:
    camera = require_rgbd(footage)
    culler = Culler(method, camera, settings)
    about = {
        "method": method,
        "detector": detector,
        "camera": camera.model_dump() | {"depth_scale": footage.depth_scale},
        "settings": settings.model_dump(exclude={"detector": {"model"}}),
    }
    with (
        TableWriter(folder / "keypoints.parquet", "keypoints", about) as keypoints_table,
        TableWriter(folder / "detections.parquet", "detections", about) as detections_table,
        TableWriter(folder / "poses.parquet", "poses", about) as poses_table,
    ):
        for frame, keypoints, detections in frames:
            culled = culler.step(frame.time, keypoints, detections, frame.depth_or_zeros())
            when = {"frame": frame.index, "time": frame.time}
            known_depths_m = np.where(culled.depths_m > 0, culled.depths_m, np.nan)
            keypoints_table.add(
                **when, **unstack(culled.xy, "x", "y"), depth_m=known_depths_m, dynamic=culled.dynamic
            )
            detections_table.add(frame=frame.index, view=0, **detection_rows(culled.movable))
            poses_table.add(**when, world_from_camera=culled.world_from_camera[None], tracked=culled.tracked)
    write_tum(folder / "trajectory.txt", read_poses(folder / "poses.parquet"))
