"""Write every figure and table in the formats that a paper takes."""

from stages.studies import study_names
from stages.workspace import reports, run
from tiepoint.lab.report.figures import write_figures


def figures() -> None:
    write_figures(reports(), study_names())


if __name__ == "__main__":
    run(figures)
