"""Write the report page from studies' files."""

import json
from pathlib import Path
from typing import Any

from jinja2 import Environment, PackageLoader, StrictUndefined

from tiepoint.io.outputs import atomic_directory
from tiepoint.lab.report.sections import SECTIONS
from tiepoint.lab.report.studies import Names, comparable, read_studies
from tiepoint.lab.report.tables import headline_table, papers_tables, study_table

NOTES = {
    "demo": "These scenes are rendered, apart from the Middlebury stereo pair, and the networks are toys."
    " The figures show that the jobs run. They say nothing about real footage.",
    "public": "Measured on ranges of public sequences. The papers used other data, other detectors and"
    " larger networks, so a claim that fails here may hold there.",
    "samples": "Measured on excerpts of real data sets. The papers used other data, other detectors and"
    " larger networks, so a claim that fails here may hold there.",
}


def write_report(folder: Path, profile: str, studies: Names) -> None:
    """Write `folder/index.html`."""
    content = _content(folder, profile, studies)
    _write_page(folder, _render("report.html", profile=profile, **content))


def summarise(folder: Path, studies: Names) -> str:
    """The claims of the report in a profile's folder, as Markdown."""
    return _render("summary.md", **_content(folder, folder.name, studies))


def write_index(folder: Path) -> None:
    """A page that leads to the report of every profile that has been run."""
    profiles = sorted(page.parent.name for page in folder.glob("*/index.html"))
    _write_page(folder, _render("profiles.html", profiles=profiles))


def _content(folder: Path, profile: str, names: Names) -> dict[str, Any]:
    studies = read_studies(folder, names)
    sections = [
        {
            "text": section,
            "claims": list(section.claims(comparable(studies, section.judged))),
            "tables": [table for table in papers_tables(studies) if table.kind in section.kinds],
            "studies": [(s, study_table(s)) for kind in section.kinds for s in studies if s.kind == kind],
        }
        for section in SECTIONS
        if any(study.kind in section.kinds for study in studies)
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
