"""Every order of a profile, each after those whose files it reads."""

from collections.abc import Collection, Iterator
from pathlib import Path

from tiepoint.lab.pipeline.jobs import cull, stereo, track
from tiepoint.lab.pipeline.learned_jobs import odometry, stitch
from tiepoint.lab.pipeline.orders import Order
from tiepoint.lab.pipeline.steps import inputs, report
from tiepoint.lab.pipeline.workspace import Workspace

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
        str(order.study): any(
            Path(path).is_relative_to(folder) for path in order.reads[:1] for folder in scenes
        )
        for order in studies
    }
    yield Order("report", [report.page(here.reports, here.profile.profile, is_rendered)])
    yield Order("figures", [report.figures(here.reports, is_rendered, here.profile.figures)])


def _inputs(here: Workspace) -> Iterator[Order]:
    for name in here.profile.rendered:
        yield Order(f"render@{name}", [inputs.render(here.data / name)])
    for name, model in here.profile.models.items():
        yield Order(f"model@{name}", [inputs.copy_model(model, here.data / "models" / name)])
    for key, each in here.profile.downloads.items():
        folder = here.data / "raw" / each.set / each.name
        yield Order(
            f"download@{key}", [inputs.download(each.set, each.name, folder, here.data / "downloading")]
        )
