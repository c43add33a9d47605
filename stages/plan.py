"""Check params.yaml, and write each stage's order with the fingerprint of its code.

This stage always runs. Every other depends on its own order, and so reruns only when that changes.
"""

import json
import os
from functools import cache
from pathlib import Path
from typing import Any

from stages.workspace import JOBS_VARIABLE, LAST_STAGES, PARAMS, order_file, read_params, run
from tiepoint.core.settings import check_name
from tiepoint.lab.fingerprint import fingerprint
from tiepoint.lab.pipeline.digest import content_digest
from tiepoint.lab.pipeline.orders import Order, carry_out
from tiepoint.lab.pipeline.plan import JOBS, plan
from tiepoint.lab.pipeline.profile import NOTHING, Profile
from tiepoint.lab.pipeline.steps import inputs, report
from tiepoint.lab.pipeline.workspace import Workspace
from tiepoint.stitching.registration.register import METHODS


def write_orders() -> None:
    profile = Profile.parse(read_params(), PARAMS)
    here = Workspace(profile, Path("data", profile.profile), Path("reports", profile.profile))
    jobs = [
        check_name(job, JOBS, "job") for job in os.environ.get(JOBS_VARIABLE, "").replace(",", " ").split()
    ]
    orders = {order.name: order for order in plan(here, jobs or JOBS)}
    # Shared by all profiles, so no profile's stage can declare it.
    index = report.index(here.reports.parent)
    orders["report"] = Order("report", [*orders["report"].calls, index])
    scored = [
        order.name for job in jobs or JOBS for order in JOBS[job](here) if order.study or order.is_a_result
    ]
    order_file("plan").parent.mkdir(parents=True, exist_ok=True)
    for name, order in orders.items():
        content = _describe(order, here) | ({"after": scored} if name in LAST_STAGES else {})
        order_file(name).write_text(json.dumps(content, indent=1) + "\n")
    _make_empty_inputs(here)


def _describe(order: Order, here: Workspace) -> dict[str, Any]:
    steps: dict[str, list[str]] = {}
    for module, _, name in (call["step"].partition(":") for call in order.calls):
        steps.setdefault(module, []).append(name)
    modules = sorted({*steps, *(f"tiepoint.features.{name}" for name in order.features)})
    choices = {**order.choices, **steps}
    code = {name: value for module in modules for name, value in fingerprint(module, choices).items()}
    # DVC watches a sequence's path. It cannot watch the files that only some sequences name.
    others = [text for text in order.reads[1:] if not Path(text).is_relative_to(order.reads[0])]
    made = [text for text in others if _is_made(Path(text), here)]
    own = {text: _digest_of(text) for text in others if text not in made and os.path.exists(text)}  # noqa: PTH110
    return {
        "calls": order.calls,
        "takes_a_device": any(call["arguments"].get("device") for call in order.calls),
        "reads": [*order.reads[:1], *made, *own],
        "digests": own,
        "fingerprint": code,
    }


def _is_made(path: Path, here: Workspace) -> bool:
    """Such a file comes with its sequence, and may not be there yet."""
    downloads = (f"raw/{each.set}/{each.name}" for each in here.profile.downloads.values())
    return any(path.is_relative_to(here.data / folder) for folder in (*here.profile.rendered, *downloads))


@cache
def _digest_of(path: str) -> str:
    return content_digest(Path(path))


def _make_empty_inputs(here: Workspace) -> None:
    """Each stitching method depends on the folder of its trained weights, which only the paper's has."""
    stitch = here.profile.stitch
    folders = [
        here.data / "weights/descriptors" / method
        for method in stitch.methods
        if not METHODS[method].is_trained_here
    ]
    named = (stitch.descriptor.train, stitch.descriptor.test, stitch.validation)
    for folder in (*folders, *(Path(path) for path in named if path.startswith(NOTHING))):
        carry_out([inputs.leave_empty(folder, "Nothing is trained here.")])


if __name__ == "__main__":
    run(write_orders)
