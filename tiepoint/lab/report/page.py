"""Write the report page from studies' files."""

import json
from collections.abc import Sequence
from pathlib import Path
from typing import Any

from jinja2 import Environment, PackageLoader, StrictUndefined

from tiepoint.io.outputs import atomic_directory
from tiepoint.lab.report.sections import SECTIONS
from tiepoint.lab.report.studies import read_study, results_of
from tiepoint.lab.report.tables import headline_table, papers_tables, study_table

NOTES = {
    "demo": "These scenes are rendered, apart from the Middlebury stereo pair, and the networks are toys."
    " The figures show that the jobs run. They say nothing about real footage.",
    "samples": "Measured on excerpts of real data sets. The papers used other data, other detectors and"
    " larger networks, so a claim that fails here may hold there.",
}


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


def _content(folder: Path, profile: str, names: Sequence[str]) -> dict[str, Any]:
    studies = [read_study(folder, name) for name in names]
    sections = [
        {
            "text": section,
            "claims": list(section.claims(results_of(studies, section.judged))),
            "tables": [table for table in papers_tables(studies) if table.kind in section.kinds],
            "studies": [(s, study_table(s)) for kind in section.kinds for s in studies if s.kind == kind],
        }
        for section in SECTIONS
    ]
    return {"note": NOTES.get(profile, ""), "headline": headline_table(studies), "sections": sections}


def _render(template: str, **content: Any) -> str:
    pages = Environment(
        loader=PackageLoader("tiepoint.lab", "report"),
        autoescape=True,
        undefined=StrictUndefined,
        trim_blocks=True,
    )
    pages.filters["settings"] = lambda about: json.dumps(about, ensure_ascii=False)
    return pages.get_template(template).render(content)


def _write_page(folder: Path, text: str) -> None:
    with atomic_directory(folder) as scratch:
        (scratch / "index.html").write_text(text, "utf-8")
