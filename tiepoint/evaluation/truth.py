"""Find and read ground truth. Only scoring and training import this."""

from pathlib import Path

import numpy as np

from tiepoint.core.poses import Trajectory
from tiepoint.evaluation import davis
from tiepoint.io.trajectories import read_trajectory
from tiepoint.sources import otb, seven_scenes


def read_true_poses(path: Path) -> Trajectory:
    """A TUM or KITTI file, or a 7-Scenes folder."""
    return seven_scenes.read_poses(path) if path.is_dir() else read_trajectory(path)


def read_true_boxes(path: Path) -> np.ndarray:
    """An OTB file or a folder of DAVIS masks, as a zero-based x, y, w, h for each frame."""
    return davis.read_boxes(path) if path.is_dir() else otb.read_boxes(path)


def find_true_poses(sequence: Path) -> Trajectory | None:
    """The truth where TUM, KITTI or 7-Scenes keeps it."""
    sequence = sequence.resolve()
    places = [sequence / "groundtruth.txt"]
    if sequence.parent.name == "sequences":
        places.append(sequence.parent.parent / "poses" / f"{sequence.name}.txt")
    if sequence.is_dir() and any(sequence.glob("frame-*.pose.txt")):
        places.append(sequence)
    return next((read_true_poses(place) for place in places if place.exists()), None)


def find_true_boxes(sequence: Path) -> np.ndarray | None:
    """The truth where OTB or DAVIS keeps it."""
    sequence = sequence.resolve()
    places = [(sequence.parent if sequence.name == "img" else sequence) / "groundtruth_rect.txt"]
    if sequence.parent.parent.name == "JPEGImages":
        places.append(sequence.parents[2] / "Annotations" / sequence.parent.name / sequence.name)
    return next((read_true_boxes(place) for place in places if place.exists()), None)
