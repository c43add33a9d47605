"""Compare the descriptors on test patches and on validation pairs."""

from pathlib import Path

from stages.workspace import data, device, param, reports, run
from tiepoint.lab.studies.descriptors import study_descriptors


def descriptor_score() -> None:
    folder, test = data("weights/descriptors"), Path(param("stitch", "descriptor", "test"))
    hardnets = {name: folder / f"hardnet-{name}" for name in param("stitch", "hardnets")}
    study = study_descriptors(folder / "paper", hardnets, test, Path(param("stitch", "validation")), device())
    study.write(reports("results/descriptors"))


if __name__ == "__main__":
    run(descriptor_score)
