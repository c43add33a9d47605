"""The odometry variants side by side: in training, and on one test sequence."""

from collections.abc import Mapping
from dataclasses import replace
from itertools import accumulate
from pathlib import Path

import numpy as np

from tiepoint.charts import line_chart
from tiepoint.datasets.trajectories import read_poses
from tiepoint.geometry.poses import Trajectory, from_vector
from tiepoint.metrics.trajectory import score_trajectory
from tiepoint.outputs import read_json
from tiepoint.study import Study, long_form
from tiepoint.trajectory_charts import drift_charts, paths_chart

MEAN_MOTION = "mean-motion"


def study_training(trainings: Mapping[str, Path]) -> Study:
    records = {variant: read_json(folder / "training.json") for variant, folder in trainings.items()}
    curves = {
        variant: {name: [row[name] for row in record["history"]] for name in ("epoch", "loss")}
        for variant, record in records.items()
    }
    results = {
        v: {"first_loss": curve["loss"][0], "last_loss": curve["loss"][-1]} for v, curve in curves.items()
    }
    study = Study(results, next(iter(records.values()))["about"], long_form(curves))
    chart = line_chart(
        {v: (curve["epoch"], np.log10(curve["loss"])) for v, curve in curves.items()}, "epoch", "log10 loss"
    )
    study.show("training.png", "Training loss", chart)
    return study


def study_runs(runs: Mapping[str, Path], training: Path, truth: Trajectory | None) -> Study:
    """Beside the variants stands a guess that sees no image: the training set's mean motion, repeated."""
    record = read_json(training / "training.json")
    estimates = {variant: read_poses(run / "poses.parquet") for variant, run in runs.items()}
    lead = next(iter(estimates.values()))
    steps = [from_vector(record["mean_motion"])] * (len(lead.positions) - 1)
    repeated = np.array(list(accumulate(steps, np.matmul, initial=np.eye(4))))
    estimates[MEAN_MOTION] = replace(lead, world_from_camera=repeated)

    results = {
        name: {"frames": len(lead.positions), **(score_trajectory(estimate, truth, "none") if truth else {})}
        for name, estimate in estimates.items()
    }
    paths = {name: {"x": e.positions[:, 0], "z": e.positions[:, 2]} for name, e in estimates.items()}
    study = Study(results, record["about"] | {"alignment": "none"}, long_form(paths))
    study.show("trajectories.png", "Trajectories from a common start", paths_chart(estimates, truth, "none"))
    if truth and (chart := drift_charts(estimates, truth, "none")) is not None:
        study.show("drift.png", "Drift by length and by speed", chart)
    return study
