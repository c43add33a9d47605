"""Train one variant of the odometry network on one split. A killed run resumes from its last epoch."""

from stages.workspace import data, device, run, settings
from tiepoint.io.outputs import read_json
from tiepoint.lab.training.deepca.clips import read_clip
from tiepoint.lab.training.deepca.training import train_odometry
from tiepoint.papers.deepca.settings import OdometryTraining


def odometry_train(split: str, variant: str) -> None:
    folder = data("clips", split)
    listed = read_json(folder / "split.json")
    train, validate = (
        [read_clip(folder / use / name) for name in listed[use]] for use in ("train", "validate")
    )
    train_odometry(
        train,
        validate,
        data("weights/odometry", split, variant),
        variant,
        settings(OdometryTraining, "odometry", "networks", split, "training"),
        device(),
        checkpoint=data("checkpoints", f"{split}-{variant}.safetensors"),
        encoder=folder / "encoder.safetensors" if listed["has_encoder"] else None,
    )


if __name__ == "__main__":
    run(odometry_train)
