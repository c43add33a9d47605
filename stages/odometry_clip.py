"""Cache a sequence's frames at the network's size, with their true poses."""

from pathlib import Path

from stages.source import open_source
from stages.workspace import data, param, run, settings
from tiepoint.evaluation.truth import read_true_poses
from tiepoint.io.outputs import atomic_directory
from tiepoint.lab.training.deepca.clips import write_clip
from tiepoint.papers.deepca.settings import FrameSize


def odometry_clip(name: str) -> None:
    source = param("odometry", "clips", name)
    size = settings(FrameSize, "odometry", "networks", source["split"], "size")
    with atomic_directory(data("clips", source["split"], source["use"], name)) as folder:
        write_clip(
            folder, open_source(source), read_true_poses(Path(source["truth"])), (size.width, size.height)
        )


if __name__ == "__main__":
    run(odometry_clip)
