"""Cache a training sequence's frames at the network's size, with their true poses."""

from pathlib import Path

from stages.workspace import data, param, run, settings
from tiepoint.datasets.layouts import open_footage
from tiepoint.datasets.truth import read_true_poses
from tiepoint.odometry.clips import write_clip
from tiepoint.odometry.settings import FrameSize
from tiepoint.outputs import staged


def odometry_clip(name: str) -> None:
    source, size = param("odometry", "train", name), settings(FrameSize, "odometry", "size")
    footage, truth = (
        open_footage(source["path"], source.get("frames")),
        read_true_poses(Path(source["truth"])),
    )
    with staged(data("clips", name)) as folder:
        write_clip(folder, footage, truth, (size.width, size.height))


if __name__ == "__main__":
    run(odometry_clip)
