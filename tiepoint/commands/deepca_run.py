"""Run the odometry network over a sequence, and write its trajectory."""

from itertools import accumulate, islice
from pathlib import Path

import numpy as np

from tiepoint.core.device import torch_device
from tiepoint.core.poses import Trajectory, from_vector
from tiepoint.core.weights import load_weights
from tiepoint.io.outputs import read_json
from tiepoint.io.trajectories import read_poses, write_trajectory
from tiepoint.papers.deepca.network import WEIGHTS_KIND, DeepCaVo
from tiepoint.papers.deepca.odometer import Odometer
from tiepoint.papers.deepca.settings import MEAN_MOTION
from tiepoint.sources.footage import Footage, one_size


def infer_trajectory(footage: Footage, weights: Path, folder: Path, device: str) -> None:
    network = load_weights(weights, WEIGHTS_KIND, lambda shape: DeepCaVo(**shape)).to(torch_device(device))
    odometer, frames = Odometer(network), one_size(footage)
    batch, when, poses = [next(frames)], [], []
    while batch:
        when += [(frame.index, frame.time) for frame in batch]
        poses.append(odometer.steps([frame.image for frame in batch]))
        batch = list(islice(frames, network.window))
    numbers, times = map(np.array, zip(*when, strict=True))
    about = {"method": "paper", "scale": "metres, as learned", "settings": network.shape}
    write_trajectory(folder, Trajectory(np.concatenate(poses), numbers, times), True, about)


def guess_trajectory(run: Path, training: Path, folder: Path) -> None:
    """For the frames of `run`, a guess that sees no image: the training set's mean motion, repeated."""
    record, like = read_json(training / "training.json"), read_poses(run / "poses.parquet")
    steps = [from_vector(record["mean_motion"])] * (len(like.positions) - 1)
    poses = np.array(list(accumulate(steps, np.matmul, initial=np.eye(4))))
    about = {"method": MEAN_MOTION, "scale": "metres, as learned", "training": record["about"]}
    write_trajectory(folder, Trajectory(poses, like.frames, like.times), True, about)
