"""The descriptor's test error over its training."""

from pathlib import Path

from tiepoint.charts import line_chart
from tiepoint.outputs import read_json
from tiepoint.study import Study, long_form


def study_training(folder: Path) -> Study:
    record = read_json(folder / "training.json")
    history = record["history"]
    iterations = [row["iteration"] for row in history]
    curves = {
        name: (iterations, [row[name] for row in history]) for name in history[0] if name != "iteration"
    }
    plot = long_form({name: {"iteration": x, "share": y} for name, (x, y) in curves.items()})
    study = Study({"untrained": history[0], "trained": history[-1]}, record["about"], plot)
    study.show("training.png", "Error on the test patches", line_chart(curves, "iteration", "share of pairs"))
    return study
