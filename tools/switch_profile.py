"""Make a profile the active one: `python -m tools.switch_profile NAME`.

Each profile has one file. It is params.yaml while the profile is active, and profiles/NAME.yaml while it
is not, so edits survive a switch. dvc.lock is put aside with it, so switching back recomputes nothing.
"""

import os
import sys
from pathlib import Path

from filelock import FileLock, Timeout
from ruamel.yaml import YAML

PARAMS, LOCK = Path("params.yaml"), Path("dvc.lock")
SAMPLES = Path("data/samples/raw")


def switch(wanted: str) -> None:
    active = _profile_of(PARAMS)
    if wanted == "samples":
        _link_samples()
    if wanted == active:
        return
    parked, source = Path(f"profiles/{active}.yaml"), Path(f"profiles/{wanted}.yaml")
    if not source.is_file():
        known = sorted({active, *(file.stem for file in Path("profiles").glob("*.yaml"))})
        sys.exit(f"{source}: no such profile; choose from {', '.join(known)}")
    if _profile_of(source) != wanted:
        sys.exit(f"{source}: must say `profile: {wanted}`, or it would write over another profile's results")
    if parked.exists() and parked.read_bytes() != PARAMS.read_bytes():
        sys.exit(f"{parked}: differs from {PARAMS}, which is the same profile; delete or rename it")
    try:
        with FileLock(".dvc/tmp/flow.lock", timeout=0):
            pass
    except Timeout:
        sys.exit(f"a flow is running the {active} profile in this workspace; switch when it has ended")
    PARAMS.replace(parked)
    source.replace(PARAMS)
    if LOCK.exists():
        Path("data", active).mkdir(parents=True, exist_ok=True)
        LOCK.replace(Path("data", active, LOCK))
    if Path("data", wanted, LOCK).exists():
        Path("data", wanted, LOCK).replace(LOCK)
    print(f"{PARAMS} is now the {wanted} profile; {active} waits in {parked}")


def _profile_of(path: Path) -> str:
    return str(YAML(typ="safe").load(path).get("profile"))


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
    switch(sys.argv[1])
