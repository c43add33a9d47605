"""The steps that bring data and models."""

import shutil
from pathlib import Path

from tiepoint.lab.pipeline.orders import Step


@Step
def render(folder: Path) -> None:
    from tiepoint.lab.demo.scenes import write_scenes

    write_scenes(folder)


@Step
def copy_model(name: str, folder: Path) -> None:
    from tiepoint.runtime.hub import hub_model

    shutil.copytree(hub_model(name), folder)


@Step
def download(data_set: str, name: str, folder: Path, scratch: Path) -> None:
    from tiepoint.lab.downloads.catalogue import find_source
    from tiepoint.lab.downloads.fetch import fetch
    from tiepoint.lab.downloads.mirrors import read_mirrors

    fetch(find_source(data_set, name), folder, scratch, read_mirrors())


@Step
def digest(path: Path, output: Path) -> None:
    from tiepoint.lab.pipeline.digest import write_digest

    write_digest(path, output)


@Step
def leave_empty(folder: Path, reason: str) -> None:
    """For a path that dvc.yaml cannot leave out."""
    folder.mkdir(parents=True, exist_ok=True)
    (folder / "empty.txt").write_text(f"{reason}\n")
