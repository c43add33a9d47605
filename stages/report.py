"""Write the profile's report, and the page that leads to every profile's."""

from stages.workspace import param, reports, run
from tiepoint.report.page import write_index, write_report

LISTS = {
    "cull": ("cull", "sequences"),
    "stereo": ("stereo", "sequences"),
    "register": ("stitch", "benchmarks"),
    "stitch": ("stitch", "scenes"),
    "odometry": ("odometry", "sequences"),
    "track": ("track", "sequences"),
}


def report() -> None:
    studies = [f"{kind}/{name}" for kind, keys in LISTS.items() for name in param(*keys)]
    write_report(reports(), param("profile"), ["descriptor-training", "odometry-training", *studies])
    write_index(reports().parent)  # Shared by all profiles, so no profile's stage can declare it.


if __name__ == "__main__":
    run(report)
