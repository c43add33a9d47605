"""Every figure as PDF and PNG, and every table as LaTeX and Markdown, ready for a paper."""

import json
import re
import subprocess
from collections.abc import Iterator, Sequence
from dataclasses import replace
from pathlib import Path

import matplotlib
import numpy as np

from tiepoint.core.errors import TiepointError, first_line
from tiepoint.io.images import read_image
from tiepoint.io.outputs import atomic_directory, read_json
from tiepoint.lab.fingerprint import PACKAGE
from tiepoint.lab.report.studies import Names, Stored, comparable, read_studies
from tiepoint.lab.report.style import RC_PARAMS, Style
from tiepoint.lab.report.tables import Table, claims_tables, headline_table, papers_tables, study_table
from tiepoint.viz.charts import Gallery, Plot, photos_figure, plots_figure, save_figure

Content = Sequence[Plot] | Gallery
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


def write_figures(profile: Path, names: Names, style: Style) -> None:
    """Into `profile/figures`, with a `README.md` to say what made each."""
    studies = read_studies(profile, names)
    for study in studies:
        if not (study.path / "pictures").is_dir():
            raise TiepointError(f"{study.folder}: has no pictures yet; run `make repro` or `dvc pull` first")
    try:
        rc_params = matplotlib.RcParams(RC_PARAMS | style.matplotlib)
    except (KeyError, ValueError) as error:
        raise TiepointError(f"figures.matplotlib: {first_line(error)}") from None
    origin = f"Made by tiepoint at {_commit()}"
    lines = [f"{origin}.", ""]
    tables = [headline_table(studies), *claims_tables(studies), *papers_tables(studies)]
    tables += map(study_table, studies)
    with atomic_directory(profile / "figures") as folder, matplotlib.rc_context(rc_params):
        for table in tables:
            rows = [[style.names.get(cell, cell) for cell in row] for row in (table.header, *table.rows)]
            (folder / f"{table.name}.tex").write_text(f"% {origin}\n{_latex(table, rows)}", "utf-8")
            (folder / f"{table.name}.md").write_text(
                f"<!-- {origin} -->\n\n{_markdown(table, rows)}", "utf-8"
            )
        for name, caption, content in _figures(studies):
            _save(folder / name, content, style, origin)
            lines.append(f"- {_plain(name)}: {_plain(caption)}")
        for study in studies:
            lines += [
                "",
                f"## {_plain(study.folder)}",
                "",
                _plain(json.dumps(study.about, ensure_ascii=False)),
            ]
        (folder / "README.md").write_text("\n".join([*lines, ""]), "utf-8")


def _figures(studies: Sequence[Stored]) -> Iterator[tuple[str, str, Content]]:
    for study in studies:
        for file, caption in study.pictures.items():
            yield (
                f"{study_table(study).name}-{Path(file).stem}",
                caption,
                _content(study.path / "pictures" / file),
            )
    charts = [study.path / "pictures/curves.json" for study in comparable(studies, "track")]
    plots = [Plot(**plot) for chart in charts if chart.exists() for plot in read_json(chart)["plots"]]
    success = [plot for plot in plots if plot.x_label == "overlap threshold"]
    if success:
        methods = [method for method in success[0].series if all(method in plot.series for plot in success)]
        means = {m: tuple(np.mean([plot.series[m] for plot in success], axis=0)) for m in methods}
        yield (
            "track-all-curves",
            f"Success over {len(success)} sequences",
            [replace(success[0], series=means)],
        )


def _content(picture: Path) -> Content:
    """What a study drew the picture from, where it kept that."""
    record = read_json(picture.with_suffix(".json")) if picture.with_suffix(".json").exists() else {}
    if "plots" in record:
        return [Plot(**plot) for plot in record["plots"]]
    files = record.get("photos", {"": picture.name})
    images = {title: read_image(picture.parent / file) for title, file in files.items()}
    return Gallery(images, record.get("labels", {}), record.get("key", ()))


def _save(stem: Path, content: Content, style: Style, origin: str) -> None:
    for width_in, endings in ((style.page_in, (".pdf", ".png")), (style.column_in, ("-column.pdf",))):
        if isinstance(content, Gallery):
            figure = photos_figure(content, width_in, style.names)
        else:
            figure = plots_figure(content, width_in, style.names)
        for ending in endings:
            save_figure(Path(f"{stem}{ending}"), figure, origin)


def _commit() -> str:
    """The last that changed the package."""

    def git(*arguments: str) -> str:
        return subprocess.run(
            ["git", *arguments, "."], cwd=PACKAGE, capture_output=True, text=True
        ).stdout.strip()

    edits = " with uncommitted changes" if git("status", "--porcelain") else ""
    return f"commit {git('log', '-1', '--format=%H')[:12] or 'unknown'}{edits}"


def _latex(table: Table, rows: list[list[str]]) -> str:
    header, *body = (
        " & ".join(cell.translate(str.maketrans(_LATEX)) for cell in row) + r" \\" for row in rows
    )
    columns = "l" + "r" * (len(table.header) - 1)
    lines = [
        rf"\begin{{tabular}}{{{columns}}}",
        r"\hline",
        header,
        r"\hline",
        *body,
        r"\hline",
        r"\end{tabular}",
    ]
    return "\n".join([f"% {table.title}", *lines, ""])


def _markdown(table: Table, rows: list[list[str]]) -> str:
    header, *body = ([_plain(cell) for cell in row] for row in rows)
    lines = "".join(f"| {' | '.join(row)} |\n" for row in (header, ["---"] * len(header), *body))
    return f"{lines}\n{_plain(table.title)}\n"


def _plain(text: str) -> str:
    return re.sub(r"([\\`*_\[\]<>|&~$])", r"\\\1", text)
