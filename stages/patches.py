"""Cut labelled patches from photos, in Brown's layout."""

from pathlib import Path

from stages.workspace import data, param, run, settings
from tiepoint.lab.training.descriptor.patch_run import write_patches
from tiepoint.lab.training.descriptor.settings import PatchSetSettings


def patches(name: str) -> None:
    photos = Path(param("stitch", "patches", name, "path"))
    write_patches(photos, data("patches", name), settings(PatchSetSettings, "stitch", "patches", name))


if __name__ == "__main__":
    run(patches)
