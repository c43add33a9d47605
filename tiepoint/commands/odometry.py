"""`tiepoint odometry` as a function."""

from collections.abc import Iterator
from pathlib import Path
from typing import Any

import numpy as np

from tiepoint.commands.odometry_run import estimate_trajectory
from tiepoint.core.errors import TiepointError
from tiepoint.core.poses import Trajectory
from tiepoint.core.settings import check_name
from tiepoint.evaluation.odometry_scores import alignment_of, score_run
from tiepoint.evaluation.trajectory_charts import paths_chart
from tiepoint.evaluation.truth import find_true_poses
from tiepoint.io.outputs import atomic_directory, write_metrics
from tiepoint.io.tables import read_about
from tiepoint.io.trajectories import read_poses
from tiepoint.io.video import write_video
from tiepoint.slam.odometry_settings import METHODS, OdometrySettings
from tiepoint.sources.footage import Footage
from tiepoint.sources.layouts import open_footage
from tiepoint.viz.charts import save_plots
from tiepoint.viz.drawing import ORANGE, SKY, draw_path, draw_points


def odometry(
    sequence: str | Path,
    output: str | Path,
    *,
    method: str = "default",
    settings: OdometrySettings | None = None,
    camera: str | Path | None = None,
    camera_height: float | None = None,
    right: str | Path | None = None,
    weights: str | Path | None = None,
    frames: str | None = None,
    device: str = "auto",
    video: bool = False,
) -> dict[str, Any]:
    """Estimate a camera's trajectory through a sequence, a video or a folder of images.

    `camera` is a calibration file or "FX,FY,CX,CY", `camera_height` is over the road in metres, `right` is a
    second camera's footage, and `frames` a range "A:B". Returns the content of `metrics.json`.
    """
    check_name(method, METHODS, "method")
    footage, truth = open_footage(sequence, frames, camera, right), find_true_poses(Path(sequence))
    if (method == "paper") != (weights is not None):
        raise TiepointError(
            "--method paper needs --weights, which only it takes: `make repro` in a checkout"
            " trains them in data/PROFILE/weights/odometry, and `tiepoint demo` trains a toy"
            " in demo/weights/odometry"
        )
    with atomic_directory(output, "odometry") as run:
        if weights is None:
            estimate_trajectory(footage, run, settings or OdometrySettings(), camera_height)
        else:
            from tiepoint.commands.deepca_run import infer_trajectory

            infer_trajectory(footage, Path(weights), run, device)
        estimate, alignment = read_poses(run / "poses.parquet"), alignment_of(run)
        about = read_about(run / "poses.parquet", "poses") | {"alignment": alignment}
        if is_arbitrary := about["scale"] == "arbitrary":
            cause = (
                "no road was seen"
                if camera_height or footage.height_m
                else "--camera-height would give metres"
            )
            about["notes"] = [f"the scale is arbitrary: {cause}"]
        unit = "arbitrary unit" if is_arbitrary and not truth else "m"
        save_plots(run / "preview.png", paths_chart({method: estimate}, truth, alignment, unit))
        if video:
            write_video(run / "annotated.mp4", _annotate(footage, estimate))
        return write_metrics(run, score_run(run, truth, alignment), about)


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
