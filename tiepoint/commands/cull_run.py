"""Run a culler over a sequence, and write its files."""

from collections.abc import Iterable, Iterator
from pathlib import Path

import numpy as np

from tiepoint.core.detections import Detections
from tiepoint.core.keypoints import Keypoints
from tiepoint.core.poses import Trajectory
from tiepoint.core.threads import prefetch
from tiepoint.io.detections import detection_rows
from tiepoint.io.images import write_image
from tiepoint.io.ply import write_ply
from tiepoint.io.tables import Columns, TableWriter, unstack
from tiepoint.io.trajectories import write_trajectory
from tiepoint.masking.methods import METHODS
from tiepoint.masking.settings import CullSettings
from tiepoint.masking.verdicts import PROBABILITIES, REASONS, Culled
from tiepoint.sources.checks import require_rgbd
from tiepoint.sources.footage import Footage, Frame


def cull_frames(
    footage: Footage,
    frames: Iterable[tuple[Frame, Keypoints, Detections | None]],
    folder: Path,
    *,
    method: str,
    settings: CullSettings,
    detector: str,
) -> None:
    """Detections on frames that the method skips are ignored, so the command and the stage agree."""
    camera = require_rgbd(footage)
    culler = METHODS[method].make(camera, settings)
    about = {
        "method": method,
        "detector": detector,
        "camera": camera.model_dump() | {"depth_scale": footage.depth_scale},
        "settings": settings.model_dump(exclude={"detector": {"model"}}),
    }

    def steps() -> Iterator[tuple[Frame, Culled]]:
        for count, (frame, keypoints, detections) in enumerate(frames):
            detections = detections if METHODS[method].detects(count, settings) else None
            yield frame, culler.step(frame.time, frame.image, frame.depth_or_zeros(), keypoints, detections)

    path = []
    with (
        TableWriter(folder / "keypoints.parquet", "keypoints", about) as keypoints_table,
        TableWriter(folder / "detections.parquet", "detections", about) as detections_table,
    ):
        for frame, culled in prefetch(steps()):
            keypoints_table.add(frame=frame.index, time=frame.time, **_keypoint_rows(culled))
            detections_table.add(frame=frame.index, view=0, **detection_rows(culled.movable))
            path.append((frame.index, frame.time, culled.tracked))
            if culled.moving is not None and footage.shots:
                usable = (~culled.moving).view(np.uint8) * np.uint8(255)
                write_image(folder / "masks" / f"{footage.shots[frame.index].image.name}.png", usable)

    numbers, times, tracked = map(np.array, zip(*path, strict=True))
    write_trajectory(folder, Trajectory(culler.finish(), numbers, times), tracked, about)
    if cloud := culler.static_map():
        write_ply(folder / "map.ply", *cloud)


def _keypoint_rows(culled: Culled) -> Columns:
    return unstack(culled.xy, "x", "y") | {
        "depth_m": np.where(culled.depths_m > 0, culled.depths_m, np.nan),
        "dynamic": culled.dynamic,
        "probability": PROBABILITIES[culled.reasons],
        "reason": np.array(list(REASONS), object)[culled.reasons],
        "topped_up": culled.topped_up,
    }
