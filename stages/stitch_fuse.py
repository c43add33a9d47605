"""Fuse a scene's registered views, with each method."""

from stages.scene import scene_inputs, scene_methods
from stages.workspace import data, run, settings
from tiepoint.outputs import staged
from tiepoint.stitch.paper.fuse_run import fuse_instants, read_registered
from tiepoint.stitch.rig_file import read_rig, write_rig
from tiepoint.stitch.run import RigRun
from tiepoint.stitch.settings import METHODS, GhostSettings


def stitch_fuse(name: str) -> None:
    inputs, ghosts = scene_inputs(name), settings(GhostSettings, "stitch", "ghosts")
    for method in scene_methods(name):
        registration = data("stitch", name, "registration", method)
        with staged(data("stitch", name, "runs", method)) as folder:
            if METHODS[method].rigged:
                write_rig(folder / "rig.json", rig := read_rig(registration / "rig.json"))
                RigRun(inputs, rig, "cpu").write(inputs.instants(), folder, folder / "panorama.mp4")
            else:
                fuse_instants(
                    inputs, read_registered(inputs, registration), folder, method=method, settings=ghosts
                )


if __name__ == "__main__":
    run(stitch_fuse)
