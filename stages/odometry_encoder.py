"""Take the encoder's starting weights out of a FlowNet-S checkpoint."""

from pathlib import Path

from stages.workspace import data, param, run
from tiepoint.odometry.deepca.flownet import extract_encoder
from tiepoint.outputs import staged


def odometry_encoder(split: str) -> None:
    with staged(data("clips", split)) as folder:
        extract_encoder(Path(param("odometry", "encoders", split)), folder / "encoder.safetensors")


if __name__ == "__main__":
    run(odometry_encoder)
