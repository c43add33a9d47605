"""Write the report page from studies' files."""

import json
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from jinja2 import Environment, PackageLoader, StrictUndefined

from tiepoint.outputs import read_json, staged
from tiepoint.report.sections import SECTIONS, Section

NOTES = {
    "demo": "These scenes are rendered, apart from the Middlebury stereo pair, and the networks are toys."
    " The figures show that the jobs run. They say nothing about real footage.",
    "samples": "Measured on excerpts of real data sets. The papers used other data, other detectors and"
    " larger networks, so a claim that fails here may hold there.",
}


@dataclass(frozen=True)
class _Shown:
    """A study, as the page shows it."""

    folder: str
    results: dict[str, dict[str, float]]
    about: dict[str, Any]
    pictures: dict[str, str]

    @property
    def measures(self) -> list[str]:
        return list(dict.fromkeys(measure for row in self.results.values() for measure in row))


def write_report(folder: Path, profile: str, studies: Sequence[str]) -> None:
    """Write `folder/index.html`. `studies` are folders under `folder/results`, as KIND or KIND/SEQUENCE."""
    _write_page(folder, _render("report.html", profile=profile, **_content(folder, profile, studies)))


def summarise(folder: Path, studies: Sequence[str]) -> str:
    """The claims of the report in a profile's folder, as Markdown."""
    return _render("summary.md", **_content(folder, folder.name, studies))


def write_index(folder: Path) -> None:
    """A page that leads to the report of every profile that has been run."""
    profiles = sorted(page.parent.name for page in folder.glob("*/index.html"))
    _write_page(folder, _render("profiles.html", profiles=profiles))


def _content(folder: Path, profile: str, studies: Sequence[str]) -> dict[str, Any]:
    shown = [_read_study(folder, name) for name in studies]
    return {"note": NOTES.get(profile, ""), "sections": [_fill(section, shown) for section in SECTIONS]}


def _read_study(folder: Path, name: str) -> _Shown:
    metrics, record = (read_json(folder / "results" / name / file) for file in ("metrics.json", "about.json"))
    results = {
        method: {measure: value for measure, value in row.items() if value is not None}
        for method, row in metrics.items()
        if method != "detector"
    }
    return _Shown(name, results, record["about"], record["pictures"])


def _fill(section: Section, shown: Sequence[_Shown]) -> dict[str, Any]:
    def of_kind(kind: str) -> list[_Shown]:
        return [study for study in shown if study.folder.partition("/")[0] == kind]

    judged = {study.folder.partition("/")[2]: study.results for study in of_kind(section.judged)}
    studies = [study for kind in section.kinds for study in of_kind(kind)]
    return {"text": section, "claims": list(section.claims(judged)), "studies": studies}


def _render(template: str, **content: Any) -> str:
    pages = Environment(
        loader=PackageLoader("tiepoint", "report"),
        autoescape=True,
        undefined=StrictUndefined,
        trim_blocks=True,
    )
    pages.filters["figure"] = lambda value: f"{value:,.0f}" if value >= 1000 else f"{value:.4g}"
    pages.filters["settings"] = lambda about: json.dumps(about, ensure_ascii=False)
    return pages.get_template(template).render(content)


def _write_page(folder: Path, text: str) -> None:
    with staged(folder) as scratch:
        (scratch / "index.html").write_text(text, "utf-8")
