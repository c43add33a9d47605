"""Estimate a sequence's trajectory, with each variant."""

from stages.workspace import data, device, frames_table, param, run
from tiepoint.datasets.frames_table import read_footage
from tiepoint.odometry.run import estimate_trajectory
from tiepoint.outputs import staged


def odometry(name: str) -> None:
    footage = read_footage(frames_table("odometry", name))
    for variant in param("odometry", "variants"):
        weights = data("weights/odometry", variant, "weights.safetensors")
        with staged(data("odometry", name, "runs", variant)) as folder:
            estimate_trajectory(footage, weights, folder, device())


if __name__ == "__main__":
    run(odometry)
