"""Stitching methods side by side on one scene."""

from collections.abc import Mapping
from pathlib import Path

from tiepoint.drawing import panels, shrink
from tiepoint.stitch.inputs import Inputs
from tiepoint.stitch.pictures import before_and_after, fuse_again, telling_frame
from tiepoint.stitch.scoring import score_scene
from tiepoint.stitch.settings import GhostSettings
from tiepoint.study import Study
from tiepoint.tables import read_about


def study_scene(runs: Mapping[str, tuple[Path, Path]], inputs: Inputs) -> Study:
    """Each run is its registration's folder and its fusion's. The pictures feature the first."""
    registration, fusion = next(iter(runs.values()))
    settings = read_about(registration / "matches.parquet", "matches")["settings"]
    settings |= read_about(fusion / "overlaps.parquet", "overlaps")["settings"]
    study = Study({method: score_scene(*run, inputs) for method, run in runs.items()}, {"settings": settings})

    ghosts, frame = GhostSettings(**settings["ghosts"]), telling_frame(fusion)
    again = {method: next(fuse_again(inputs, run[0], method, ghosts, frame)) for method, run in runs.items()}
    instant, lead = next(iter(again.values()))
    views = {f"input {number}": shrink(image, 596) for number, image in enumerate(instant.images, 1)}
    study.show(
        "inputs.jpg", "The inputs" if inputs.are_photos else f"The inputs at frame {frame}", panels(views)
    )
    blends = {method: fused.blend for method, (_, fused) in again.items()}
    study.show("panoramas.jpg", "Each descriptor's panorama, before ghost removal", panels(blends))
    study.show("ghosts.jpg", "Ghosts before and after Poisson removal", before_and_after(lead))
    return study
