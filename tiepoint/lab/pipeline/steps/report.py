"""The steps that show the results. `studies` says of each whether its footage is rendered."""

from pathlib import Path

from tiepoint.lab.pipeline.orders import Step
from tiepoint.lab.report.style import Style


@Step
def page(folder: Path, profile: str, studies: dict[str, bool]) -> None:
    from tiepoint.lab.report.page import write_report

    write_report(folder, profile, studies)


@Step
def index(folder: Path) -> None:
    from tiepoint.lab.report.page import write_index

    write_index(folder)


@Step
def figures(folder: Path, studies: dict[str, bool], style: Style) -> None:
    from tiepoint.lab.report.figures import write_figures

    write_figures(folder, studies, style)
