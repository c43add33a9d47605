"""List what one split trains on, so that a change to another split does not retrain it."""

from stages.workspace import data, param, run
from tiepoint.io.outputs import atomic_directory, write_json


def odometry_split(split: str) -> None:
    own = {name: clip["use"] for name, clip in param("odometry", "clips").items() if clip["split"] == split}
    names = {use: sorted(name for name in own if own[name] == use) for use in ("train", "validate")}
    with atomic_directory(data("clips", split)) as folder:
        write_json(folder / "split.json", names | {"has_encoder": split in param("odometry", "encoders")})


if __name__ == "__main__":
    run(odometry_split)
