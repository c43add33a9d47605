"""`tiepoint odometry` as a function."""

from collections.abc import Iterator
from pathlib import Path
from typing import Any

import numpy as np

from tiepoint.datasets.footage import Footage
from tiepoint.datasets.layouts import open_footage
from tiepoint.datasets.trajectories import read_poses
from tiepoint.datasets.truth import find_true_poses
from tiepoint.drawing import ORANGE, SKY, draw_path, draw_points
from tiepoint.errors import TiepointError
from tiepoint.geometry.poses import Trajectory
from tiepoint.media.images import write_image
from tiepoint.media.video import write_video
from tiepoint.metrics.trajectory import score_trajectory
from tiepoint.odometry.settings import METHODS
from tiepoint.outputs import staged, write_metrics
from tiepoint.settings import check_name
from tiepoint.tables import read_about
from tiepoint.trajectory_charts import paths_chart


def odometry(
    sequence: str | Path,
    output: str | Path,
    *,
    method: str = "paper",
    weights: str | Path | None = None,
    frames: str | None = None,
    device: str = "auto",
    video: bool = False,
) -> dict[str, Any]:
    """Estimate one camera's trajectory through a sequence, a video or a folder of images.

    `frames` is a range "A:B". Returns the content of `metrics.json`.
    """
    check_name(method, METHODS, "method")
    footage, truth = open_footage(sequence, frames), find_true_poses(Path(sequence))
    if weights is None:
        raise TiepointError(
            f"method {method} needs --weights trained on footage like yours: `make repro` in a checkout"
            " trains data/PROFILE/weights/odometry/deepca-cons/weights.safetensors, and `tiepoint demo`"
            " trains a toy, demo/weights/odometry/deepca-cons/weights.safetensors"
        )
    from tiepoint.odometry.run import estimate_trajectory

    with staged(output) as run:
        estimate_trajectory(footage, Path(weights), run, device)
        estimate = read_poses(run / "poses.parquet")
        write_image(run / "preview.png", paths_chart({method: estimate}, truth, "none"))
        if video:
            write_video(run / "annotated.mp4", _annotate(footage, estimate))
        scores = {
            "frames": len(estimate.positions),
            **(score_trajectory(estimate, truth, "none") if truth else {}),
        }
        return write_metrics(run, scores, read_about(run / "poses.parquet", "poses") | {"alignment": "none"})


def _annotate(footage: Footage, estimate: Trajectory) -> Iterator[tuple[float, np.ndarray]]:
    """Each frame with the path so far, seen from above, in its top left corner."""
    plan = estimate.positions[:, [0, 2]] * [1, -1]
    unit_plan = (plan - plan.min(axis=0)) / (np.ptp(plan, axis=0).max() or 1)
    for count, frame in enumerate(footage.frames(), 1):
        image, side = frame.image.copy(), min(frame.image.shape[:2]) // 2
        image[:side, :side] //= 4
        path = (0.05 + 0.9 * unit_plan[:count]) * side
        draw_path(image, path, SKY, 2)
        draw_points(image, path[-1:], ORANGE, 4)
        yield frame.time, image
