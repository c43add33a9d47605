"""Report the descriptor's test error over its training."""

from stages.workspace import data, reports, run
from tiepoint.stitch.training_study import study_training


def descriptor_curves() -> None:
    study_training(data("weights/descriptor")).write(reports("results/descriptor-training"))


if __name__ == "__main__":
    run(descriptor_curves)
