"""Take the encoder's starting weights out of a FlowNet-S checkpoint."""

from pathlib import Path

from stages.workspace import data, param, run
from tiepoint.io.outputs import atomic_directory
from tiepoint.lab.training.deepca.flownet import extract_encoder


def odometry_encoder(split: str) -> None:
    with atomic_directory(data("clips", split)) as folder:
        extract_encoder(Path(param("odometry", "encoders", split)), folder / "encoder.safetensors")


if __name__ == "__main__":
    run(odometry_encoder)
