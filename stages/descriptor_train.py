"""Train the descriptor."""

from pathlib import Path

from stages.workspace import data, device, param, run, settings
from tiepoint.stitch.training import train_descriptor
from tiepoint.stitch.training_settings import DescriptorTraining


def descriptor_train() -> None:
    train, test = (Path(param("stitch", "descriptor", use)) for use in ("train", "test"))
    chosen = settings(DescriptorTraining, "stitch", "descriptor")
    train_descriptor(train, test, data("weights/descriptor"), chosen, device())


if __name__ == "__main__":
    run(descriptor_train)
