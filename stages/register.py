"""Register a benchmark's image pairs, with each method."""

from pathlib import Path

from stages.workspace import data, device, param, run, settings
from tiepoint.datasets.oxford import list_pairs
from tiepoint.outputs import staged
from tiepoint.stitch.register_run import register_pairs
from tiepoint.stitch.settings import RegistrationSettings, method_extractor


def register(name: str) -> None:
    chosen = settings(RegistrationSettings, "stitch", "registration")
    pairs = list_pairs(Path(param("stitch", "benchmarks", name, "path")))
    for method in param("stitch", "methods"):
        weights = data("weights/descriptor/weights.safetensors")
        with staged(data("register", name, method)) as folder:
            register_pairs(
                pairs, method_extractor(method, chosen.keypoints, weights, device()), folder, chosen
            )


if __name__ == "__main__":
    run(register)
