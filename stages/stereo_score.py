"""Score and picture a set of stereo pairs."""

from itertools import product

from stages.workspace import data, frames_table, param, reports, run
from tiepoint.lab.studies.stereo import study_runs
from tiepoint.sources.frames_table import read_footage


def stereo_score(name: str) -> None:
    cases = product(param("stereo", "methods"), param("stereo", "features", "count"))
    runs = {(method, count): data("stereo", name, "runs", method, str(count)) for method, count in cases}
    study_runs(runs, read_footage(frames_table("stereo", name))).write(reports("results/stereo", name))


if __name__ == "__main__":
    run(stereo_score)
