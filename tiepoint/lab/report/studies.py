"""Read the studies that a profile has written."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from tiepoint.io.outputs import read_json

Results = Mapping[str, Mapping[str, Mapping[str, float]]]
"""One kind of study: by sequence, then by method, then by measure. Undefined measures are left out."""


@dataclass(frozen=True)
class Stored:
    """`folder` is KIND or KIND/SEQUENCE, under `results/`."""

    folder: str
    results: dict[str, dict[str, float]]
    about: dict[str, Any]
    pictures: dict[str, str]

    @property
    def kind(self) -> str:
        return self.folder.partition("/")[0]


def read_study(profile: Path, name: str) -> Stored:
    metrics, record = (
        read_json(profile / "results" / name / file) for file in ("metrics.json", "about.json")
    )
    results = {
        method: {measure: value for measure, value in row.items() if value is not None}
        for method, row in metrics.items()
        if method != "detector"
    }
    return Stored(name, results, record["about"], record["pictures"])


def results_of(studies: Sequence[Stored], kind: str) -> Results:
    return {study.folder.partition("/")[2]: study.results for study in studies if study.kind == kind}
