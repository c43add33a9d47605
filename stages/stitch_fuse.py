"""Fuse a scene's registered views, with each method."""

from stages.scene import scene_inputs
from stages.workspace import data, param, run, settings
from tiepoint.outputs import staged
from tiepoint.stitch.fuse_run import fuse_instants, read_registered
from tiepoint.stitch.settings import GhostSettings


def stitch_fuse(name: str) -> None:
    inputs, ghosts = scene_inputs(name), settings(GhostSettings, "stitch", "ghosts")
    for method in param("stitch", "methods"):
        registered = read_registered(inputs, data("stitch", name, "registration", method))
        with staged(data("stitch", name, "runs", method)) as folder:
            fuse_instants(inputs, registered, folder, method=method, settings=ghosts)


if __name__ == "__main__":
    run(stitch_fuse)
