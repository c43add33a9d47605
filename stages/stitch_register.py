"""Register a scene's views, with each method."""

from stages.scene import scene_inputs
from stages.workspace import data, device, param, run, settings
from tiepoint.outputs import staged
from tiepoint.stitch.register_run import register_instants
from tiepoint.stitch.settings import StitchSettings, method_extractor


def stitch_register(name: str) -> None:
    chosen, weights = settings(StitchSettings, "stitch"), data("weights/descriptor/weights.safetensors")
    for method in param("stitch", "methods"):
        extract = method_extractor(method, chosen.registration.keypoints, weights, device())
        with staged(data("stitch", name, "registration", method)) as folder:
            for _ in register_instants(
                scene_inputs(name),
                extract,
                folder,
                method=method,
                settings=chosen.registration,
                every=chosen.register_every,
            ):
                pass


if __name__ == "__main__":
    run(stitch_register)
