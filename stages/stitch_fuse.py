"""Fuse a scene's registered views, with each method."""

from tiepoint.commands.fuse_run import fuse_instants, read_registered
from tiepoint.commands.stitch_run import RigRun

from stages.scene import scene_inputs, scene_methods
from stages.workspace import data, run, settings
from tiepoint.io.outputs import atomic_directory
from tiepoint.io.rigs import read_rig, write_rig
from tiepoint.stitching.settings import METHODS, GhostSettings


def stitch_fuse(name: str) -> None:
    inputs, ghosts = scene_inputs(name), settings(GhostSettings, "stitch", "ghosts")
    for method in scene_methods(name):
        registration = data("stitch", name, "registration", method)
        with atomic_directory(data("stitch", name, "runs", method)) as folder:
            if METHODS[method].rigged:
                write_rig(folder / "rig.json", rig := read_rig(registration / "rig.json"))
                RigRun(inputs, rig, "cpu").write(inputs.instants(), folder, folder / "panorama.mp4")
            else:
                fuse_instants(
                    inputs, read_registered(inputs, registration), folder, method=method, settings=ghosts
                )


if __name__ == "__main__":
    run(stitch_fuse)
