"""Train one variant of the odometry network on one split. A killed run resumes from its last epoch."""

from stages.workspace import data, device, param, run, settings
from tiepoint.odometry.deepca.clips import read_clip
from tiepoint.odometry.deepca.settings import OdometryTraining
from tiepoint.odometry.deepca.training import train_odometry


def odometry_train(split: str, variant: str) -> None:
    clips, folder = sorted(param("odometry", "clips").items()), data("clips", split)
    train, validate = (
        [
            read_clip(folder / use / name)
            for name, clip in clips
            if (clip["split"], clip["use"]) == (split, use)
        ]
        for use in ("train", "validate")
    )
    train_odometry(
        train,
        validate,
        data("weights/odometry", split, variant),
        variant,
        settings(OdometryTraining, "odometry", "networks", split, "training"),
        device(),
        checkpoint=data("checkpoints", f"{split}-{variant}.safetensors"),
        encoder=folder / "encoder.safetensors" if split in param("odometry", "encoders") else None,
    )


if __name__ == "__main__":
    run(odometry_train)
