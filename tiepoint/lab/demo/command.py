"""`tiepoint demo` as a function: the pipeline's demo profile, carried out without DVC."""

import logging
import shutil
import tempfile
from pathlib import Path
from typing import Annotated, Any

import yaml

from tiepoint.commands.options import Device, Output
from tiepoint.core.options import Flag
from tiepoint.detectors.base import DEFAULT_MODEL
from tiepoint.io.folders import OutputFolder
from tiepoint.lab.demo.scenes import write_scenes
from tiepoint.lab.pipeline.orders import carry_out
from tiepoint.lab.pipeline.plan import JOBS, plan
from tiepoint.lab.pipeline.profile import Profile
from tiepoint.lab.pipeline.workspace import Workspace
from tiepoint.runtime.progress import progress

PROFILE = Path(__file__).with_name("profile.yaml")
QUICKEST_FIRST = ("track", "stereo", "cull", "odometry", "stitch")
"""The first needs no download, no export and no training."""
_log = logging.getLogger("tiepoint")


def demo(
    output: Output = "demo",
    *,
    detector: Annotated[str, Flag("A detector's name or file.", "NAME_OR_FILE")] = DEFAULT_MODEL,
    device: Device = "auto",
) -> Path:
    """Render the scenes, train both networks, run the five jobs, and return the report page's path.

    The page grows as each job ends.

    Example: tiepoint demo -o demo
    """
    page = Path(output) / "index.html"
    with tempfile.TemporaryDirectory() as scratch:
        root = Path(scratch)
        params = _moved(yaml.safe_load(PROFILE.read_bytes()), root)
        params |= {"device": device, "rendered": ["data"], "models": {}}
        for job in ("cull", "stereo"):
            params[job]["detector"]["model"] = detector
        here = Workspace(Profile.parse(params, "demo"), root, root)
        for number, job in enumerate(QUICKEST_FIRST, 1):
            with OutputFolder(page.parent, "demo", [], [page.name]) as folder:
                write_scenes(root / "data", job)
                orders = [order for order in JOBS[job](here) if "_source@" not in order.name]
                orders += [order for order in plan(here, QUICKEST_FIRST[:number]) if order.name == "report"]
                for order in progress(orders, job, unit="stage"):
                    carry_out(order.calls)
                shutil.copytree(root, folder.work, dirs_exist_ok=True)
                folder.commit()
            _log.warning("%s is in %s (%d of %d)", job, page, number, len(JOBS))
    return page


def _moved(value: Any, root: Path) -> Any:
    """The profile, with its paths under `root`."""
    if isinstance(value, dict):
        return {key: _moved(each, root) for key, each in value.items()}
    if isinstance(value, str) and value.startswith("data/demo/"):
        return str(root / value.removeprefix("data/demo/").replace("raw/", "data/", 1))
    return value
