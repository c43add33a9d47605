"""Every figure as PDF and PNG, and every table as LaTeX and Markdown, ready for a paper."""

import json
import re
import shutil
from collections.abc import Sequence
from pathlib import Path

from PIL import Image

from tiepoint.core.errors import TiepointError
from tiepoint.io.outputs import atomic_directory
from tiepoint.lab.report.studies import read_study
from tiepoint.lab.report.tables import Table, headline_table, papers_tables, study_table

_LATEX = {mark: f"\\{mark}" for mark in "&%$#_{}"} | {
    "\\": r"\textbackslash{}",
    "~": r"\textasciitilde{}",
    "^": r"\textasciicircum{}",
    "<": r"\textless{}",
    ">": r"\textgreater{}",
    "|": r"\textbar{}",
    "°": r"\textdegree{}",
    "[": "{[}",
    "*": "{*}",
}


def write_figures(profile: Path, names: Sequence[str]) -> None:
    """Into `profile/figures`, with `README.md` to say what made each. Charts stay vectors in their PDFs."""
    studies, lines = [read_study(profile, name) for name in names], []
    for study in studies:
        if not (profile / "results" / study.folder / "pictures").is_dir():
            raise TiepointError(f"{study.folder}: has no pictures yet; run `make repro` or `dvc pull` first")
    with atomic_directory(profile / "figures") as folder:
        for table in (headline_table(studies), *papers_tables(studies), *map(study_table, studies)):
            (folder / f"{table.name}.tex").write_text(as_latex(table), "utf-8")
            (folder / f"{table.name}.md").write_text(as_markdown(table), "utf-8")
        for study in studies:
            lines += [
                f"## {_plain(study.folder)}",
                "",
                _plain(json.dumps(study.about, ensure_ascii=False)),
                "",
            ]
            for file, caption in study.pictures.items():
                source = profile / "results" / study.folder / "pictures" / file
                name = f"{study_table(study).name}-{source.stem}"
                _copy(source, folder / f"{name}.png", folder / f"{name}.pdf")
                lines += [f"- {_plain(name)}: {_plain(caption)}", ""]
        (folder / "README.md").write_text("\n".join(lines), "utf-8")


def as_latex(table: Table) -> str:
    rows = [
        " & ".join(cell.translate(str.maketrans(_LATEX)) for cell in row) + r" \\"
        for row in (table.header, *table.rows)
    ]
    columns = "l" + "r" * (len(table.header) - 1)
    return "\n".join(
        [
            rf"\begin{{tabular}}{{{columns}}}",
            r"\hline",
            rows[0],
            r"\hline",
            *rows[1:],
            r"\hline",
            r"\end{tabular}",
            "",
        ]
    )


def as_markdown(table: Table) -> str:
    rows = [[_plain(cell) for cell in row] for row in (table.header, *table.rows)]
    return "".join(f"| {' | '.join(row)} |\n" for row in (rows[0], ["---"] * len(table.header), *rows[1:]))


def _plain(text: str) -> str:
    return re.sub(r"([\\`*_\[\]<>|&~$])", r"\\\1", text)


def _copy(source: Path, png: Path, pdf: Path) -> None:
    if source.with_suffix(".pdf").exists():
        shutil.copyfile(source, png)
        shutil.copyfile(source.with_suffix(".pdf"), pdf)
        return
    with Image.open(source) as image:
        image.save(png, compress_level=1)
        image.save(pdf, resolution=200, quality=95, creationDate=None, modDate=None)
