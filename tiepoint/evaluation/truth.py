"""Find and read ground truth. Only scoring and training import this."""

from pathlib import Path

from tiepoint.core.poses import Trajectory
from tiepoint.io.trajectories import read_trajectory
from tiepoint.sources import seven_scenes


def read_true_poses(path: Path) -> Trajectory:
    """A TUM or KITTI file, or a 7-Scenes folder."""
    return seven_scenes.read_poses(path) if path.is_dir() else read_trajectory(path)


def find_true_poses(sequence: Path) -> Trajectory | None:
    """The truth where TUM, KITTI or 7-Scenes keeps it."""
    sequence = sequence.resolve()
    places = [sequence / "groundtruth.txt"]
    if sequence.parent.name == "sequences":
        places.append(sequence.parent.parent / "poses" / f"{sequence.name}.txt")
    if sequence.is_dir() and any(sequence.glob("frame-*.pose.txt")):
        places.append(sequence)
    return next((read_true_poses(place) for place in places if place.exists()), None)
