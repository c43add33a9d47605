"""Culling methods side by side on one sequence."""

from collections.abc import Mapping
from pathlib import Path

from tiepoint.evaluation.cull_scores import score_run
from tiepoint.evaluation.trajectory_charts import paths_chart
from tiepoint.evaluation.truth import find_true_poses
from tiepoint.io.tables import read_about, read_table
from tiepoint.io.trajectories import read_poses
from tiepoint.lab.studies.study import Study, long_form
from tiepoint.sources.footage import Footage
from tiepoint.viz.cull import annotate, before_and_after, count_by_frame, telling_frame
from tiepoint.viz.drawing import panels


def study_runs(runs: Mapping[str, Path], footage: Footage) -> Study:
    """The first run is the one that the pictures feature."""
    lead = next(iter(runs.values()))
    about = read_about(lead / "keypoints.parquet", "keypoints")
    del about["method"]
    results = {method: score_run(run, footage.path) for method, run in runs.items()}
    study = Study(results, about, long_form({method: _kept(run) for method, run in runs.items()}))

    frame = telling_frame(lead, footage)
    study.show(
        "culling.jpg", "Detected regions, and keypoints before and after", before_and_after(lead, frame)
    )
    views = {method: next(annotate(run, [frame]))[1] for method, run in runs.items()}
    study.show(
        "methods.jpg",
        "Kept (blue), topped up (green) and culled (red) by each method",
        panels(views, width=1920),
    )
    estimates = {method: read_poses(run / "poses.parquet") for method, run in runs.items()}
    chart = paths_chart(estimates, find_true_poses(footage.path), "rigid")
    study.show("trajectories.png", "Camera paths, rigidly aligned to the truth where there is one", [chart])
    return study


def _kept(run: Path) -> dict[str, list[int]]:
    frames, kept = (
        read_table(run / "poses.parquet", "poses")["frame"].tolist(),
        count_by_frame(run, dynamic=False),
    )
    return {"frame": frames, "kept_keypoints": [kept[frame] for frame in frames]}
