"""A stitching scene's inputs, methods and weights, as params.yaml has them."""

from pathlib import Path

from stages.workspace import data, param
from tiepoint.sources.footage import parse_span
from tiepoint.sources.inputs import Inputs


def scene_inputs(name: str) -> Inputs:
    scene = param("stitch", "scenes", name)
    return Inputs([Path(scene["path"], file) for file in scene["inputs"]], parse_span(scene.get("frames")))


def scene_methods(name: str) -> list[str]:
    return list(param("stitch", "scenes", name).get("methods") or param("stitch", "methods"))


def weights_of(method: str) -> Path | None:
    """The other methods use the shipped descriptor, or none."""
    return data("weights/descriptors/paper/weights.safetensors") if method == "paper" else None
