"""Train a descriptor like the shipped one."""

from pathlib import Path

from stages.workspace import data, device, param, run, settings
from tiepoint.lab.training.descriptor.hardnet_training import train_hardnet
from tiepoint.lab.training.descriptor.settings import HardNetTraining


def hardnet_train(name: str) -> None:
    patches, chosen = (
        Path(param("stitch", "hardnets", name, "path")),
        settings(HardNetTraining, "stitch", "hardnets", name),
    )
    train_hardnet(patches, data("weights/descriptors", f"hardnet-{name}"), chosen, device())


if __name__ == "__main__":
    run(hardnet_train)
