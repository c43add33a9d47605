"""Estimate a sequence's trajectory by geometry."""

from stages.workspace import data, frames_table, param, run, settings
from tiepoint.datasets.frames_table import read_footage
from tiepoint.odometry.run import estimate_trajectory
from tiepoint.odometry.settings import OdometrySettings
from tiepoint.outputs import staged


def odometry(name: str) -> None:
    footage, chosen = (
        read_footage(frames_table("odometry", name)),
        settings(OdometrySettings, "odometry", "geometric"),
    )
    with staged(data("odometry", name, "runs/default")) as folder:
        estimate_trajectory(
            footage, folder, chosen, param("odometry", "sequences", name).get("camera_height")
        )


if __name__ == "__main__":
    run(odometry)
