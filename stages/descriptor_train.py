"""Train the paper's descriptor."""

from pathlib import Path

from stages.workspace import data, device, param, run, settings
from tiepoint.lab.training.descriptor.settings import DescriptorTraining
from tiepoint.lab.training.descriptor.training import train_descriptor


def descriptor_train() -> None:
    train, test = (Path(param("stitch", "descriptor", use)) for use in ("train", "test"))
    chosen = settings(DescriptorTraining, "stitch", "descriptor")
    train_descriptor(train, test, data("weights/descriptors/paper"), chosen, device())


if __name__ == "__main__":
    run(descriptor_train)
