"""Estimate a sequence's trajectory by geometry."""

from stages.workspace import data, frames_table, param, run, settings
from tiepoint.commands.odometry_run import estimate_trajectory
from tiepoint.io.outputs import atomic_directory
from tiepoint.slam.odometry_settings import OdometrySettings
from tiepoint.sources.frames_table import read_footage


def odometry(name: str) -> None:
    footage, chosen = (
        read_footage(frames_table("odometry", name)),
        settings(OdometrySettings, "odometry", "geometric"),
    )
    with atomic_directory(data("odometry", name, "runs/default")) as folder:
        estimate_trajectory(
            footage, folder, chosen, param("odometry", "sequences", name).get("camera_height")
        )


if __name__ == "__main__":
    run(odometry)
