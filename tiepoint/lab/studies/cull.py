"""Culling methods side by side on one sequence."""

from collections.abc import Mapping
from pathlib import Path

from tiepoint.core.poses import Trajectory
from tiepoint.evaluation.cull_scores import MotionMasks, judge_frame, score_culling
from tiepoint.evaluation.odometry_scores import alignment_for
from tiepoint.evaluation.trajectory_charts import paths_chart
from tiepoint.evaluation.truth import find_true_poses
from tiepoint.io.slam import read_culled
from tiepoint.io.tables import read_about, read_table
from tiepoint.io.trajectories import read_poses
from tiepoint.lab.studies.study import Study, long_form
from tiepoint.sources.base import Source
from tiepoint.viz.charts import Gallery, box_labels
from tiepoint.viz.cull import annotate, before_and_after, typical


def study_runs(
    runs: Mapping[str, Path], source: Source, truth: Trajectory | None = None, masks: Path | None = None
) -> Study:
    """The first run chooses the frame that is pictured. `truth` and `masks` replace the source's own."""
    lead = next(iter(runs))
    about = read_about(runs[lead] / "poses.parquet", "poses")
    del about["method"]
    truth = truth or find_true_poses(source.paths[0])
    alignment = alignment_for(about["scale"], "rigid")
    true_masks = MotionMasks(source, masks)
    estimates = {method: read_poses(run / "poses.parquet") for method, run in runs.items()}
    results = {}
    judged = {}
    kept = {}
    for method, run in runs.items():
        poses = read_table(run / "poses.parquet", "poses")
        judged[method] = [
            judge_frame(frame, culled, true_masks) for frame, culled in read_culled(run, source)
        ]
        results[method] = score_culling(judged[method], estimates[method], poses["tracked"], truth, alignment)
        counts = [each.keypoints - each.culled for each in judged[method]]
        kept[method] = {"frame": poses["frame"], "kept_keypoints": counts}
    study = Study(results, about, long_form(kept))

    frames = list(source.frames_at([source.start + typical([each.culled for each in judged[lead]])]))
    shown = {method: next(read_culled(run, frames)) for method, run in runs.items()}
    featured = "paper" if "paper" in runs else lead
    caption = f"Detected regions, and keypoints before and after method {featured}"
    labels = {m: box_labels(own.movable.boxes, own.movable.labels) for m, (_, own) in shown.items()}
    steps = before_and_after(*shown[featured], labelled=False)
    study.show("culling.jpg", caption, Gallery(steps, {next(iter(steps)): labels[featured]}))
    views = Gallery({method: annotate(*each, labelled=False) for method, each in shown.items()}, labels)
    study.show("methods.jpg", "Kept (blue), topped up (green) and culled (red) by each method", views)
    chart = paths_chart(estimates, truth, alignment)
    study.show("trajectories.png", "Camera paths, aligned to the truth where there is one", [chart])
    study.show_meshes(runs)
    return study
