"""Score and picture a sequence's tracks."""

from tiepoint.commands.track_run import read_boxes

from stages.workspace import data, frames_table, param, reports, run
from tiepoint.lab.studies.track import study_runs
from tiepoint.sources.frames_table import read_footage


def track_score(name: str) -> None:
    truth = read_boxes(data("track", name, "truth.parquet")) if name in param("track", "truth") else None
    runs = {method: data("track", name, "runs", method) for method in param("track", "methods")}
    study_runs(runs, read_footage(frames_table("track", name)), truth).write(reports("results/track", name))


if __name__ == "__main__":
    run(track_score)
