"""A stitching scene's inputs, as params.yaml lists them."""

from pathlib import Path

from stages.workspace import param
from tiepoint.datasets.footage import parse_span
from tiepoint.stitch.inputs import Inputs


def scene_inputs(name: str) -> Inputs:
    scene = param("stitch", "scenes", name)
    return Inputs([Path(scene["path"], file) for file in scene["inputs"]], parse_span(scene.get("frames")))
