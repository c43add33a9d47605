"""Score and picture a sequence's culling."""

from stages.workspace import data, frames_table, param, reports, run
from tiepoint.lab.studies.cull import study_runs
from tiepoint.sources.frames_table import read_footage


def cull_score(name: str) -> None:
    runs = {method: data("cull", name, "runs", method) for method in param("cull", "methods")}
    study_runs(runs, read_footage(frames_table("cull", name))).write(reports("results/cull", name))


if __name__ == "__main__":
    run(cull_score)
