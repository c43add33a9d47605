"""`tiepoint evaluate` as a function."""

from pathlib import Path
from typing import Any

from tiepoint.core.errors import TiepointError
from tiepoint.core.settings import check_name
from tiepoint.evaluation.trajectory import ALIGNMENTS, score_trajectory
from tiepoint.evaluation.trajectory_charts import drift_charts, paths_chart
from tiepoint.evaluation.truth import read_true_poses
from tiepoint.io.outputs import atomic_directory, write_metrics
from tiepoint.io.trajectories import read_trajectory
from tiepoint.viz.charts import save_plots


def evaluate(
    estimate: str | Path, truth: str | Path, output: str | Path, *, align: str = "rigid"
) -> dict[str, Any]:
    """Score a TUM or KITTI trajectory file against a true one. Returns the content of `metrics.json`."""
    check_name(align, ALIGNMENTS, "alignment")
    estimated, true = read_trajectory(Path(estimate)), read_true_poses(Path(truth))
    try:
        scores = score_trajectory(estimated, true, align)
    except TiepointError as error:
        raise TiepointError(f"{estimate} and {truth}: {error}") from None
    if "ate_m" not in scores:
        raise TiepointError(f"{estimate}: fewer than two of its poses have a partner in {truth}")
    with atomic_directory(output) as folder:
        save_plots(folder / "preview.png", paths_chart({"estimate": estimated}, true, align))
        if plots := drift_charts({"estimate": estimated}, true, align):
            save_plots(folder / "drift.png", *plots)
        return write_metrics(folder, scores, {"alignment": align})
