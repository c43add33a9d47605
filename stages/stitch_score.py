"""Score and picture a stitched scene."""

from stages.scene import scene_inputs
from stages.workspace import data, param, reports, run
from tiepoint.stitch.scene_study import study_scene


def stitch_score(name: str) -> None:
    folder = data("stitch", name)
    runs = {
        method: (folder / "registration" / method, folder / "runs" / method)
        for method in param("stitch", "methods")
    }
    study_scene(runs, scene_inputs(name)).write(reports("results/stitch", name))


if __name__ == "__main__":
    run(stitch_score)
