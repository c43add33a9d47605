"""Train one variant of the odometry network."""

from stages.workspace import data, device, param, run, settings
from tiepoint.odometry.clips import read_clip
from tiepoint.odometry.settings import OdometryTraining
from tiepoint.odometry.training import train_odometry


def odometry_train(variant: str) -> None:
    clips = [read_clip(data("clips", name)) for name in sorted(param("odometry", "train"))]
    chosen = settings(OdometryTraining, "odometry", "training")
    train_odometry(clips, data("weights/odometry", variant), variant, chosen, device())


if __name__ == "__main__":
    run(odometry_train)
