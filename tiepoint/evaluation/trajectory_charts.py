"""Charts of estimated trajectories against the truth."""

from collections.abc import Mapping

import numpy as np

from tiepoint.core.poses import Trajectory
from tiepoint.evaluation.trajectory import compare
from tiepoint.viz.charts import TRUTH, Plot

SPEED_STEP_M_S = 2


def paths_chart(
    estimates: Mapping[str, Trajectory], truth: Trajectory | None, alignment: str, unit: str = "m"
) -> Plot:
    """The paths on the two axes along which they spread most: the truth's, if it overlaps them."""
    paths = {name: estimate.positions for name, estimate in estimates.items()}
    comparisons = {name: compare(estimate, truth) for name, estimate in estimates.items()} if truth else {}
    if comparisons and all(len(comparison.rows) > 1 for comparison in comparisons.values()):
        paths = {name: comparison.aligned(alignment)[:, :3, 3] for name, comparison in comparisons.items()}
        paths[TRUTH] = next(iter(comparisons.values())).partners[:, :3, 3]
    guide = paths.get(TRUTH, next(iter(paths.values())))
    across, up = sorted(np.argsort(np.ptp(guide, axis=0), kind="stable")[1:])
    series = {name: (path[:, across], path[:, up]) for name, path in paths.items()}
    return Plot(series, f"{'xyz'[across]} ({unit})", f"{'xyz'[up]} ({unit})", equal=True)


def drift_charts(estimates: Mapping[str, Trajectory], truth: Trajectory, alignment: str) -> list[Plot]:
    """KITTI's four charts; none for a path shorter than its shortest stretch."""
    comparisons = {name: compare(estimate, truth) for name, estimate in estimates.items()}
    drifts = {name: each.drift(alignment) for name, each in comparisons.items() if len(each.rows) > 1}
    if not any(len(drift.length_m) for drift in drifts.values()):
        return []
    bins = {
        "length (m)": {name: drift.length_m for name, drift in drifts.items()},
        "speed (m/s)": {n: np.rint(d.speed_m_s / SPEED_STEP_M_S) * SPEED_STEP_M_S for n, d in drifts.items()},
    }
    errors = {
        "translation error (%)": {name: drift.translation_pct for name, drift in drifts.items()},
        "rotation error (° per 100 m)": {name: drift.rotation_deg_per_100m for name, drift in drifts.items()},
    }
    return [
        Plot({name: _means(x[name], y[name]) for name in drifts}, x_label, y_label)
        for x_label, x in bins.items()
        for y_label, y in errors.items()
    ]


def _means(bins: np.ndarray, values: np.ndarray) -> tuple[np.ndarray, list[float]]:
    return np.unique(bins), [values[bins == each].mean() for each in np.unique(bins)]
