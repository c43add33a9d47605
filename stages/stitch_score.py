"""Score and picture a stitched scene."""

from stages.scene import scene_inputs, scene_methods
from stages.workspace import data, reports, run, settings
from tiepoint.lab.studies.stitch import study_scene
from tiepoint.stitching.settings import StitchSettings


def stitch_score(name: str) -> None:
    folder = data("stitch", name)
    runs = {
        method: (folder / "registration" / method, folder / "runs" / method) for method in scene_methods(name)
    }
    study_scene(runs, scene_inputs(name), settings(StitchSettings, "stitch")).write(
        reports("results/stitch", name)
    )


if __name__ == "__main__":
    run(stitch_score)
