"""Estimate a test sequence's trajectory with each variant of its split's network."""

from stages.workspace import data, device, frames_table, param, run
from tiepoint.datasets.frames_table import read_footage
from tiepoint.odometry.deepca.run import guess_trajectory, infer_trajectory
from tiepoint.odometry.deepca.settings import MEAN_MOTION
from tiepoint.outputs import staged


def odometry_network(name: str) -> None:
    footage, runs = read_footage(frames_table("odometry", name)), data("odometry", name, "networks")
    trainings = data("weights/odometry", param("odometry", "tests", name, "split"))
    for variant in param("odometry", "variants"):
        with staged(runs / variant) as folder:
            infer_trajectory(footage, trainings / variant / "weights.safetensors", folder, device())
    with staged(runs / MEAN_MOTION) as folder:
        guess_trajectory(runs / variant, trainings / variant, folder)


if __name__ == "__main__":
    run(odometry_network)
