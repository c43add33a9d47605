"""Fetch a Hugging Face detector, so that DVC tracks its weights like any other input."""

from stages.workspace import data, param, run
from tiepoint.detectors.base import DetectorSettings
from tiepoint.detectors.hub import HubDetector
from tiepoint.io.outputs import atomic_directory


def model(name: str) -> None:
    settings = DetectorSettings(model=param("models", name))
    detector = HubDetector(settings, "cpu")
    with atomic_directory(data("models", name)) as folder:
        detector.save(folder)


if __name__ == "__main__":
    run(model)
