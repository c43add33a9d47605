"""Estimate a test sequence's trajectory with each variant of its split's network."""

from stages.workspace import data, device, frames_table, param, run
from tiepoint.commands.deepca_run import guess_trajectory, infer_trajectory
from tiepoint.io.outputs import atomic_directory
from tiepoint.papers.deepca.settings import MEAN_MOTION
from tiepoint.sources.frames_table import read_footage


def odometry_network(name: str) -> None:
    footage, runs = read_footage(frames_table("odometry", name)), data("odometry", name, "networks")
    trainings = data("weights/odometry", param("odometry", "tests", name, "split"))
    for variant in param("odometry", "variants"):
        with atomic_directory(runs / variant) as folder:
            infer_trajectory(footage, trainings / variant / "weights.safetensors", folder, device())
    with atomic_directory(runs / MEAN_MOTION) as folder:
        guess_trajectory(runs / variant, trainings / variant, folder)


if __name__ == "__main__":
    run(odometry_network)
