"""Run the odometry network over a sequence, and write its trajectory."""

from itertools import islice
from pathlib import Path

from tiepoint.datasets.footage import Footage
from tiepoint.datasets.trajectories import read_poses, write_kitti, write_tum
from tiepoint.device import torch_device
from tiepoint.odometry.network import WEIGHTS_KIND, DeepCaVo
from tiepoint.odometry.odometer import Odometer
from tiepoint.tables import TableWriter
from tiepoint.weights import load_weights


def estimate_trajectory(footage: Footage, weights: Path, folder: Path, device: str) -> None:
    network = load_weights(weights, WEIGHTS_KIND, lambda shape: DeepCaVo(**shape)).to(torch_device(device))
    odometer, frames = Odometer(network), footage.frames()
    with TableWriter(
        folder / "poses.parquet", "poses", {"method": "paper", "settings": network.shape}
    ) as table:
        batch = [next(frames)]
        while batch:
            table.add(
                frame=[frame.index for frame in batch],
                time=[frame.time for frame in batch],
                world_from_camera=odometer.steps([frame.image for frame in batch]),
                tracked=True,
            )
            batch = list(islice(frames, network.window))
    trajectory = read_poses(folder / "poses.parquet")
    write_kitti(folder / "poses.txt", trajectory)
    write_tum(folder / "trajectory.txt", trajectory)
