"""Read the studies that a profile has written."""

import csv
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from tiepoint.io.outputs import read_json

Names = Mapping[str, bool]
"""Studies' folders under `results/`, as KIND or KIND/SEQUENCE, and whether each is of a rendered scene."""


@dataclass(frozen=True)
class Stored:
    """`results` is by method, then by measure. Undefined measures are left out."""

    path: Path
    folder: str
    is_rendered: bool
    results: dict[str, dict[str, float]]
    about: dict[str, Any]
    pictures: dict[str, str]

    @property
    def kind(self) -> str:
        return self.folder.partition("/")[0]

    @property
    def sequence(self) -> str:
        return self.folder.partition("/")[2]

    def value(self, method: str, measure: str) -> float | None:
        return self.results.get(method, {}).get(measure)

    def plotted(self, method: str, column: str) -> list[float]:
        with (self.path / "plot.csv").open(encoding="utf-8", newline="") as file:
            return [float(row[column]) for row in csv.DictReader(file) if row["method"] == method]


def read_studies(profile: Path, names: Names) -> list[Stored]:
    studies = []
    for name, is_rendered in names.items():
        path = profile / "results" / name
        record = read_json(path / "about.json")
        results = {
            method: {measure: value for measure, value in row.items() if value is not None}
            for method, row in read_json(path / "metrics.json").items()
            if method != "detector"
        }
        studies.append(Stored(path, name, is_rendered, results, record["about"], record["pictures"]))
    return studies


def comparable(studies: Sequence[Stored], kind: str) -> list[Stored]:
    """Those that may be averaged: the real ones of a kind or, if there is none, the rendered ones."""
    own = [study for study in studies if study.kind == kind]
    return [study for study in own if not study.is_rendered] or own
