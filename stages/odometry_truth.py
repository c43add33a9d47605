"""Turn a test sequence's true poses into a table."""

from pathlib import Path

from stages.workspace import data, param, run
from tiepoint.evaluation.truth import read_true_poses
from tiepoint.io.outputs import atomic_directory
from tiepoint.io.tables import TableWriter


def odometry_truth(name: str) -> None:
    truth = read_true_poses(Path(param("odometry", "truth", name)))
    with (
        atomic_directory(data("odometry", name)) as folder,
        TableWriter(folder / "truth.parquet", "poses", {}) as table,
    ):
        table.add(
            frame=truth.frames, time=truth.times, world_from_camera=truth.world_from_camera, tracked=True
        )


if __name__ == "__main__":
    run(odometry_truth)
