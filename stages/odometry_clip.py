"""Cache a sequence's frames at the network's size, with their true poses."""

from pathlib import Path

from stages.source import open_source
from stages.workspace import data, param, run, settings
from tiepoint.datasets.truth import read_true_poses
from tiepoint.odometry.deepca.clips import write_clip
from tiepoint.odometry.deepca.settings import FrameSize
from tiepoint.outputs import staged


def odometry_clip(name: str) -> None:
    source = param("odometry", "clips", name)
    size = settings(FrameSize, "odometry", "networks", source["split"], "size")
    with staged(data("clips", source["split"], source["use"], name)) as folder:
        write_clip(
            folder, open_source(source), read_true_poses(Path(source["truth"])), (size.width, size.height)
        )


if __name__ == "__main__":
    run(odometry_clip)
