"""Register a scene's views, with each method."""

from tiepoint.commands.register_run import register_instants
from tiepoint.commands.rig_run import calibrate_inputs

from stages.scene import scene_inputs, scene_methods, weights_of
from stages.workspace import data, device, run, settings
from tiepoint.commands.pair_run import method_extractor
from tiepoint.io.outputs import atomic_directory
from tiepoint.io.rigs import write_rig
from tiepoint.stitching.settings import METHODS, StitchSettings


def stitch_register(name: str) -> None:
    chosen, inputs = settings(StitchSettings, "stitch"), scene_inputs(name)
    for method in scene_methods(name):
        with atomic_directory(data("stitch", name, "registration", method)) as folder:
            if METHODS[method].rigged:
                write_rig(folder / "rig.json", calibrate_inputs(inputs, [], chosen, None, device()))
                continue
            extract = method_extractor(method, chosen.registration.keypoints, weights_of(method), device())
            for _ in register_instants(inputs, extract, folder, method=method, settings=chosen):
                pass


if __name__ == "__main__":
    run(stitch_register)
