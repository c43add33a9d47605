"""Make a profile the active one: `python -m tools.switch_profile NAME`.

A profile's settings and lock are params.yaml and dvc.lock while it is active, and profiles/NAME.yaml and
profiles/NAME.lock while it is not. So edits survive a switch, and switching back recomputes nothing.
"""

import os
import re
import sys
from pathlib import Path
from typing import Any

from filelock import FileLock, Timeout
from ruamel.yaml import YAML, YAMLError

from tiepoint.core.errors import first_line
from tools.seasons import expand_seasons

PARAMS = Path("params.yaml")
LOCK = Path("dvc.lock")
SAMPLES = Path("data/samples/raw")
# What dvc.yaml reads and cannot give a default for: a list or a path, by its section.
REQUIRED: dict[str, dict[str, Any]] = {
    "cull": {"methods": ["default"]},
    "stereo": {"methods": ["default"]},
    "stitch": {
        "methods": ["default"],
        "descriptor": {"train": "data/nothing/train", "test": "data/nothing/test"},
        "validation": "data/nothing/photos",
    },
    "odometry": {"variants": []},
    "track": {"methods": ["default"]},
}


def switch(wanted: str | None = None) -> None:
    """With no name, the active profile is only made ready to run."""
    active = str(_load(PARAMS).get("profile"))
    wanted = wanted or active
    source = PARAMS if wanted == active else Path(f"profiles/{wanted}.yaml")
    if not source.is_file():
        known = sorted({active, *(file.stem for file in Path("profiles").glob("*.yaml"))})
        sys.exit(f"{source}: no such profile; choose from {', '.join(known)}")
    if _load(source).get("profile") != wanted:
        sys.exit(f"{source}: must say `profile: {wanted}`, or it would write over another profile's results")
    if f"{SAMPLES}/" in source.read_text("utf-8"):
        _link_samples()
    _complete(source)
    if wanted != active:
        try:
            with FileLock(".dvc/tmp/flow.lock", timeout=0):
                _swap(active, source)
        except Timeout:
            sys.exit(f"a flow is running the {active} profile in this workspace; switch when it has ended")
        print(f"{PARAMS} is now the {wanted} profile; {active} waits in profiles/")
    parked_lock = Path(f"profiles/{wanted}.lock")
    if parked_lock.exists() and not LOCK.exists():
        parked_lock.replace(LOCK)


def _swap(active: str, source: Path) -> None:
    """One rename makes the switch. Killed before it or after, the workspace holds one whole profile."""
    parked = Path(f"profiles/{active}.yaml")
    if parked.exists() and parked.read_bytes() != PARAMS.read_bytes():
        sys.exit(f"{parked}: differs from {PARAMS}, which is the same profile; delete or rename it")
    if LOCK.exists():
        LOCK.replace(parked.with_suffix(".lock"))
    _write(parked, PARAMS.read_bytes())
    source.replace(PARAMS)


def _complete(path: Path) -> None:
    """Add what DVC needs of jobs that are left out and of globs, and point a copy's paths at its files."""
    params = _load(path)
    before = repr(params)
    params.setdefault("rendered", [])
    for job, keys in REQUIRED.items():
        params[job] = params.get(job) or {}
        for key, value in keys.items():
            params[job].setdefault(key, value)
    expand_seasons(params["track"])
    made = [
        *params["rendered"],
        *(f"models/{name}" for name in params.get("models") or ()),
        *(f"{key}/{name}" for key in ("patches", "cuts") for name in params["stitch"].get(key) or ()),
        *(f"raw/{each.get('set')}" for each in (params.get("downloads") or {}).values()),
    ]
    others = {"demo", "samples", "paper", *(file.stem for file in Path("profiles").glob("*.yaml"))}
    pattern = "|".join(re.escape(f"data/{other}/{own}") for other in others for own in made)
    if pattern:
        _follow(params, re.compile(rf"(?!{SAMPLES}/)(?:{pattern})(?:/.*)?"), params["profile"])
    if repr(params) != before:
        yaml = YAML()
        yaml.width = 120
        yaml.dump(params, path.with_suffix(".partial"))
        path.with_suffix(".partial").replace(path)
        print(f"{path}: completed, with its paths in data/{params['profile']}")


def _follow(section: dict[str, Any], made: re.Pattern[str], profile: str) -> None:
    for key, value in section.items():
        if isinstance(value, dict):
            _follow(value, made, profile)
        elif isinstance(value, str) and made.fullmatch(value):
            section[key] = f"data/{profile}/{value.split('/', 2)[2]}"


def _load(path: Path) -> Any:
    try:
        yaml = YAML()
        yaml.preserve_quotes = True
        return yaml.load(path) or {}
    except YAMLError as error:
        sys.exit(f"{path}: not valid YAML ({first_line(error)})")


def _write(path: Path, content: bytes) -> None:
    path.with_suffix(".partial").write_bytes(content)
    path.with_suffix(".partial").replace(path)


def _link_samples() -> None:
    """dvc.yaml cannot read the environment, and a link keeps the user's path out of tracked files."""
    folder = os.environ.get("TIEPOINT_DATA")
    if not folder and SAMPLES.is_dir():
        return
    if not folder or not Path(folder).is_dir():
        sys.exit(f"TIEPOINT_DATA must name the folder of samples (see docs/data.md), but is {folder!r}")
    if SAMPLES.resolve() == Path(folder).resolve():
        return
    if SAMPLES.exists() and not SAMPLES.is_symlink():
        sys.exit(f"{SAMPLES}: is in the way of the link to TIEPOINT_DATA; move it, or unset the variable")
    SAMPLES.parent.mkdir(parents=True, exist_ok=True)
    SAMPLES.unlink(missing_ok=True)
    SAMPLES.symlink_to(Path(folder).resolve(), target_is_directory=True)


if __name__ == "__main__":
    switch(*sys.argv[1:])
