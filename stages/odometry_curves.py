"""Report the odometry variants' training loss."""

from stages.workspace import data, param, reports, run
from tiepoint.odometry.study import study_training


def odometry_curves() -> None:
    trainings = {variant: data("weights/odometry", variant) for variant in param("odometry", "variants")}
    study_training(trainings).write(reports("results/odometry-training"))


if __name__ == "__main__":
    run(odometry_curves)
