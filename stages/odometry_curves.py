"""Report how the variants trained on one split."""

from stages.workspace import data, param, reports, run
from tiepoint.lab.studies.odometry import study_training


def odometry_curves(split: str) -> None:
    trainings = {
        variant: data("weights/odometry", split, variant) for variant in param("odometry", "variants")
    }
    study_training(trainings).write(reports("results/odometry-training", split))


if __name__ == "__main__":
    run(odometry_curves)
