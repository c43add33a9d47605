"""`tiepoint demo` as a function: the pipeline's demo profile, carried out without DVC."""

from collections.abc import Callable
from pathlib import Path
from typing import Any

import yaml

from tiepoint.detectors.base import DEFAULT_MODEL, DetectorSettings
from tiepoint.detectors.registry import load_detector
from tiepoint.io.outputs import atomic_directory, refuse_to_replace
from tiepoint.lab.pipeline.orders import carry_out
from tiepoint.lab.pipeline.plan import plan
from tiepoint.lab.pipeline.profile import Profile
from tiepoint.lab.pipeline.workspace import Workspace

PROFILE = Path(__file__).with_name("profile.yaml")


def demo(
    output: str | Path = "demo",
    *,
    detector: str = DEFAULT_MODEL,
    device: str = "auto",
    progress: Callable[[str], None] = lambda step: None,
) -> Path:
    """Render the scenes, train both networks, run the five jobs, and return the report page's path."""
    with atomic_directory(output, "demo") as root:
        refuse_to_replace(Path(output), ["index.html"])
        load_detector(
            DetectorSettings(model=detector), device
        )  # A missing model should fail before the work.
        params = _moved(yaml.safe_load(PROFILE.read_bytes()), root)
        params |= {"device": device, "rendered": ["data"], "models": {}}
        for job in ("cull", "stereo"):
            params[job]["detector"]["model"] = detector
        for order in plan(Workspace(Profile.parse(params, "demo"), root, root)):
            if order.name != "figures" and "_source@" not in order.name:
                progress(order.name)
                carry_out(order.plain_calls)
    return Path(output) / "index.html"


def _moved(value: Any, root: Path) -> Any:
    """The profile, with its paths under `root`."""
    if isinstance(value, dict):
        return {key: _moved(each, root) for key, each in value.items()}
    if isinstance(value, str) and value.startswith("data/demo/"):
        return str(root / value.removeprefix("data/demo/").replace("raw/", "data/", 1))
    return value
