"""Score and picture a sequence's trajectories."""

from stages.workspace import data, param, reports, run
from tiepoint.io.trajectories import read_poses
from tiepoint.lab.studies.odometry import study_runs
from tiepoint.papers.deepca.settings import MEAN_MOTION


def odometry_score(name: str) -> None:
    folder = data("odometry", name)
    truth = read_poses(folder / "truth.parquet") if name in param("odometry", "truth") else None
    networks = [*param("odometry", "variants"), MEAN_MOTION] if name in param("odometry", "tests") else []
    runs = {"default": folder / "runs/default"} | {each: folder / "networks" / each for each in networks}
    study_runs(runs, truth).write(reports("results/odometry", name))


if __name__ == "__main__":
    run(odometry_score)
