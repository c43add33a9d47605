"""`tiepoint demo` as a function: the pipeline's demo profile, carried out without DVC."""

from pathlib import Path
from typing import Annotated, Any

import yaml

from tiepoint.commands.options import Device, Output
from tiepoint.core.options import Flag
from tiepoint.detectors.base import DEFAULT_MODEL, DetectorSettings
from tiepoint.detectors.registry import load_detector
from tiepoint.io.folders import OutputFolder
from tiepoint.lab.pipeline.orders import carry_out
from tiepoint.lab.pipeline.plan import plan
from tiepoint.lab.pipeline.profile import Profile
from tiepoint.lab.pipeline.workspace import Workspace
from tiepoint.runtime.progress import progress

PROFILE = Path(__file__).with_name("profile.yaml")


def demo(
    output: Output = "demo",
    *,
    detector: Annotated[str, Flag("A detector's name or file.", "NAME_OR_FILE")] = DEFAULT_MODEL,
    device: Device = "auto",
) -> Path:
    """Render the scenes, train both networks, run the five jobs, and return the report page's path.

    Example: tiepoint demo -o demo
    """
    with OutputFolder(Path(output), "demo", [], ["index.html"]) as folder:
        root = folder.work
        load_detector(
            DetectorSettings(model=detector), device
        )  # A missing model should fail before the work.
        params = _moved(yaml.safe_load(PROFILE.read_bytes()), root)
        params |= {"device": device, "rendered": ["data"], "models": {}}
        for job in ("cull", "stereo"):
            params[job]["detector"]["model"] = detector
        orders = plan(Workspace(Profile.parse(params, "demo"), root, root))
        needed = [order for order in orders if order.name != "figures" and "_source@" not in order.name]
        for order in progress(needed, "demo", unit="stage"):
            carry_out(order.calls)
        folder.commit()
    return Path(output) / "index.html"


def _moved(value: Any, root: Path) -> Any:
    """The profile, with its paths under `root`."""
    if isinstance(value, dict):
        return {key: _moved(each, root) for key, each in value.items()}
    if isinstance(value, str) and value.startswith("data/demo/"):
        return str(root / value.removeprefix("data/demo/").replace("raw/", "data/", 1))
    return value
