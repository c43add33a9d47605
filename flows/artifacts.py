"""Show a run's metrics and its report in Prefect."""

import re
from collections.abc import Sequence
from pathlib import Path

from prefect.artifacts import create_markdown_artifact, create_table_artifact

from flows import HOME
from flows.stage import Stage
from tiepoint.io.outputs import read_json
from tiepoint.lab.report.page import summarise


def publish(finished: Sequence[Stage]) -> None:
    """Only finished stages are shown: a failed one's files, if any are left, are an earlier run's."""
    files = [Path(out) for stage in finished for out in stage.outs if out.endswith("/metrics.json")]
    studies = ["/".join(file.parts[3:-1]) for file in files]  # reports/PROFILE/results/STUDY/metrics.json
    for file, study in zip(files, studies, strict=True):
        metrics = read_json(HOME / file)
        detector = metrics.pop("detector", None)
        create_table_artifact(
            [{"method": method, **scores} for method, scores in metrics.items()],
            key=_key(file.parts[1], study),
            description=f"`{file}`" + (f", with the detector `{detector}`" if detector else ""),
        )
    for page in (Path(out) for stage in finished for out in stage.outs if out.endswith("index.html")):
        shown = read_json(HOME / "data" / page.parent.name / "plan/report.json")["calls"][0]["arguments"][
            "studies"
        ]
        text = f"{summarise(HOME / page.parent, shown)}\nThe pictures are in `{page}`, in the workspace.\n"
        create_markdown_artifact(text, key=_key(page.parent.name, "report"), description=f"`{page}`")


def _key(profile: str, name: str) -> str:
    return re.sub(r"[^a-z0-9]+", "-", f"{profile}-{name}".lower())
