"""Register a benchmark's image pairs, with each method."""

from pathlib import Path

from stages.scene import weights_of
from stages.workspace import data, device, param, run, settings
from tiepoint.commands.pair_run import pair_registrar, register_pairs
from tiepoint.evaluation.oxford import list_pairs
from tiepoint.io.outputs import atomic_directory
from tiepoint.stitching.settings import RegistrationSettings


def register(name: str) -> None:
    chosen = settings(RegistrationSettings, "stitch", "registration")
    pairs = list_pairs(Path(param("stitch", "benchmarks", name, "path")))
    for method in param("stitch", "methods"):
        with atomic_directory(data("register", name, method)) as folder:
            register_pairs(
                pairs, pair_registrar(method, chosen, weights_of(method), device()), folder, chosen
            )


if __name__ == "__main__":
    run(register)
