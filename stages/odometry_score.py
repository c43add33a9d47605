"""Score and picture a sequence's trajectories."""

from stages.workspace import data, param, reports, run
from tiepoint.datasets.trajectories import read_poses
from tiepoint.odometry.study import study_runs


def odometry_score(name: str) -> None:
    variants, folder = param("odometry", "variants"), data("odometry", name)
    truth = read_poses(folder / "truth.parquet") if name in param("odometry", "truth") else None
    runs = {variant: folder / "runs" / variant for variant in variants}
    study_runs(runs, data("weights/odometry", variants[0]), truth).write(reports("results/odometry", name))


if __name__ == "__main__":
    run(odometry_score)
