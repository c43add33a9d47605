"""Odometry methods side by side: the networks in training, and all of them on one test sequence."""

from collections.abc import Mapping, Sequence
from pathlib import Path
from statistics import mean
from typing import Any

from tiepoint.core.poses import Trajectory
from tiepoint.core.scores import Scores
from tiepoint.evaluation.odometry_scores import alignment_for, score_path
from tiepoint.evaluation.trajectory_charts import drift_charts, paths_chart
from tiepoint.io.outputs import read_json
from tiepoint.io.tables import read_about, read_table
from tiepoint.io.trajectories import read_poses
from tiepoint.lab.studies.study import Study, long_form
from tiepoint.papers.deepca.settings import MEAN_MOTION
from tiepoint.viz.charts import Plot

CURVES = {
    "loss": "training loss",
    "validation_loss": "validation loss",
    "validation_step_m": "validation step error (m)",
    "validation_step_deg": "validation step error (°)",
}


def study_training(trainings: Mapping[str, Path]) -> Study:
    records = {variant: read_json(folder / "training.json") for variant, folder in trainings.items()}
    curves = {
        variant: {name: [row[name] for row in record["history"]] for name in ("epoch", *CURVES)}
        for variant, record in records.items()
    }
    kept = {variant: record["kept"] for variant, record in records.items()}
    study = Study(kept, next(iter(records.values()))["about"], long_form(curves))
    plots = [
        Plot({variant: (curve["epoch"], curve[name]) for variant, curve in curves.items()}, "epoch", label)
        for name, label in CURVES.items()
    ]
    study.show("training.png", "Training and validation. The table is of the epoch that was kept", plots)
    return study


def study_runs(
    runs: Mapping[str, Path], truth: Trajectory | None, repeats: Mapping[str, Sequence[Path]]
) -> Study:
    """All are aligned as the first one needs.

    `repeats` holds each network's runs from all its trainings. Its row is their mean, and `runs` are drawn.
    """
    lead = next(iter(runs.values()))
    about = read_about(lead / "poses.parquet", "poses")
    alignment = alignment_for(about["scale"])
    del about["method"]
    if MEAN_MOTION in runs:
        about["networks"] = read_about(runs[MEAN_MOTION] / "poses.parquet", "poses")["training"]
    estimates = {name: read_poses(run / "poses.parquet") for name, run in runs.items()}
    results: dict[str, Scores] = {}
    for name, run in runs.items():
        scores = [_score(each, truth, alignment) for each in repeats.get(name, [run])]
        results[name] = {measure: _mean([each.get(measure) for each in scores]) for measure in scores[0]}
        if len(scores) > 1:
            results |= {f"{name}/training {number}": each for number, each in enumerate(scores, 1)}
    paths = {name: {"x": e.positions[:, 0], "z": e.positions[:, 2]} for name, e in estimates.items()}
    study = Study(results, about | {"alignment": alignment}, long_form(paths))
    study.show(
        "trajectories.png",
        f"Trajectories, with alignment: {alignment}",
        [paths_chart(estimates, truth, alignment)],
    )
    if truth and (plots := drift_charts(estimates, truth, alignment)):
        study.show("drift.png", "Drift by length and by speed", plots)
    study.show_meshes(runs)
    return study


def _score(run: Path, truth: Trajectory | None, alignment: str) -> Scores:
    table = run / "poses.parquet"
    return score_path(read_poses(table), read_table(table, "poses")["tracked"], truth, alignment)


def _mean(values: Sequence[Any]) -> float | None:
    return None if None in values else mean(values)
