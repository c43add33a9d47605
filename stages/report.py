"""Write the profile's report, and the page that leads to every profile's."""

from stages.studies import study_names
from stages.workspace import param, reports, run
from tiepoint.lab.report.page import write_index, write_report


def report() -> None:
    write_report(reports(), param("profile"), study_names())
    write_index(reports().parent)  # Shared by all profiles, so no profile's stage can declare it.


if __name__ == "__main__":
    run(report)
