"""A baseline that sees no image: the training set's mean motion, repeated."""

from itertools import accumulate
from pathlib import Path

import numpy as np

from tiepoint.core.poses import from_vector
from tiepoint.io.outputs import atomic_directory, read_json
from tiepoint.io.slam import write_path
from tiepoint.io.tables import read_table
from tiepoint.papers.deepca.settings import MEAN_MOTION
from tiepoint.slam.results import CameraPath

SCALE = "metres, as learned"


def write_mean_motion(run: Path, training: Path, output: Path) -> None:
    """A pose for each frame of a network's `run`."""
    record = read_json(training / "training.json")
    rows = read_table(run / "poses.parquet", "poses")
    steps = [from_vector(record["mean_motion"])] * (len(rows["frame"]) - 1)
    poses = np.array(list(accumulate(steps, np.matmul, initial=np.eye(4))))
    about = {"method": MEAN_MOTION, "scale": SCALE, "training": record["about"]}
    with atomic_directory(output) as folder:
        write_path(folder, CameraPath.unchecked(poses, rows["time"], SCALE), rows["frame"], about)
