"""The live poses, written as they come."""

from collections.abc import Mapping
from dataclasses import replace
from typing import Any

import numpy as np

from tiepoint.commands.runner import Run
from tiepoint.commands.sinks import BatchSink, Thinned
from tiepoint.core.frame import Frame
from tiepoint.io.slam import append_poses
from tiepoint.slam.results import ARBITRARY, CameraPath, PoseEstimate

MOST_KEPT = 20_000
Pose = tuple[int, float, np.ndarray, str, int, int]
"""A frame's number and time, `world_from_camera`, the state, the inliers and the map's number."""


class PoseSink(BatchSink[PoseEstimate, Pose]):
    """They are a live run's result. A recording's are replaced by the refined ones, if it gets that far."""

    def __init__(self, run: Run, about: Mapping[str, Any]) -> None:
        super().__init__()
        self._folder = run.folder
        self._table = run.table("poses", about)
        self._kept = Thinned[Pose](MOST_KEPT if run.is_live else None)

    def kept(self, final: CameraPath) -> tuple[np.ndarray, CameraPath]:
        """The frames' numbers, and `final`. If that has no rows, it gets an even sample of the live ones."""
        frames, live = _as_path(self._kept.values, final)
        return frames, final if len(final.states) else live

    def take(self, frame: Frame, result: PoseEstimate) -> Pose:
        pose = (
            frame.index,
            frame.time_s,
            result.world_from_camera,
            result.state,
            result.inliers,
            result.map,
        )
        self._kept.add(pose)
        return pose

    def write(self, batch: list[Pose]) -> None:
        frames, path = _as_path(batch, CameraPath.unchecked(np.empty((0, 4, 4)), np.empty(0), ARBITRARY))
        append_poses(self._folder, self._table, path, frames)

    def flush(self) -> None:
        super().flush()
        self._table.flush()

    def close(self) -> None:
        with self._table:
            super().close()


def _as_path(poses: list[Pose], rest: CameraPath) -> tuple[np.ndarray, CameraPath]:
    frames, times_s, matrices, states, inliers, maps = map(np.array, zip(*poses, strict=True))
    return frames, replace(
        rest,
        world_from_camera=matrices,
        times_s=times_s,
        states=states.astype(object),
        inliers=inliers,
        maps=maps,
        velocities_m_s=None,
        covariances=None,
    )
