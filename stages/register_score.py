"""Score and picture a benchmark's registrations."""

from pathlib import Path

from stages.workspace import data, param, reports, run
from tiepoint.evaluation.oxford import list_pairs
from tiepoint.lab.studies.register import study_pairs


def register_score(name: str) -> None:
    runs = {method: data("register", name, method) for method in param("stitch", "methods")}
    pairs = list_pairs(Path(param("stitch", "benchmarks", name, "path")))
    study_pairs(runs, pairs).write(reports("results/register", name))


if __name__ == "__main__":
    run(register_score)
