"""Every order of a profile, each after those whose files it reads."""

from collections.abc import Collection, Iterator
from pathlib import Path

from tiepoint.lab.pipeline.jobs import cull, stereo, track
from tiepoint.lab.pipeline.learned_jobs import odometry, stitch
from tiepoint.lab.pipeline.orders import Order, call
from tiepoint.lab.pipeline.workspace import Workspace, settings_of
from tiepoint.lab.report.style import Style

JOBS = {"cull": cull, "stereo": stereo, "stitch": stitch, "odometry": odometry, "track": track}


def plan(here: Workspace, reported: Collection[str] = JOBS) -> Iterator[Order]:
    """The report and the figures are of the `reported` jobs only."""
    yield from _inputs(here)
    studies: list[Order] = []
    for job, orders in JOBS.items():
        for order in orders(here):
            studies += [order] if order.study and job in reported else []
            yield order
    scenes = [here.data / name for name in here.profile.rendered]
    is_rendered = {
        order.study: any(Path(path).is_relative_to(folder) for path in order.reads[:1] for folder in scenes)
        for order in studies
    }
    name = here.profile.profile
    yield Order("report", [call("tiepoint.lab.report.page:write_report", here.reports, name, is_rendered)])
    style = settings_of(here.profile.figures, Style)
    yield Order(
        "figures", [call("tiepoint.lab.report.figures:write_figures", here.reports, is_rendered, style)]
    )


def _inputs(here: Workspace) -> Iterator[Order]:
    for name in here.profile.rendered:
        yield Order(f"render@{name}", [call("tiepoint.lab.demo.scenes:write_scenes", here.data / name)])
    for name, model in here.profile.models.items():
        copy = call(
            "shutil:copytree", call("tiepoint.runtime.hub:hub_model", model), here.data / "models" / name
        )
        yield Order(f"model@{name}", [copy])
    for key, download in here.profile.downloads.items():
        fetch = call(
            "tiepoint.lab.downloads.fetch:fetch",
            call("tiepoint.lab.downloads.catalogue:find_source", download.set, download.name),
            here.data / "raw" / download.set / download.name,
            here.data / "downloading",
            call("tiepoint.lab.downloads.mirrors:read_mirrors"),
        )
        yield Order(f"download@{key}", [fetch])
