"""Export DETR to ONNX."""

from collections.abc import Callable
from typing import Any

import cv2
import numpy as np
import torch

from tiepoint.detectors.checkpoint import Checkpoint
from tiepoint.detectors.transformers_model import load_network
from tiepoint.runtime.exported import to_onnx


class _Outputs(torch.nn.Module):
    def __init__(self, detr: Any) -> None:
        super().__init__()
        self.detr = detr

    def forward(self, image: torch.Tensor) -> tuple[torch.Tensor, torch.Tensor]:
        outputs = self.detr(image)
        return outputs.logits.softmax(-1), outputs.pred_boxes


def detr_network(checkpoint: Checkpoint) -> torch.nn.Module:
    """From normalised images to each query's class probabilities and box."""
    return _Outputs(load_network(checkpoint, attn_implementation="eager"))


def export_detr(
    checkpoint: Checkpoint, weight_type: str, prepare: Callable[[np.ndarray, int, int], np.ndarray]
) -> bytes:
    """For one image of any size."""
    network = detr_network(checkpoint)
    model = to_onnx(network, {"image": torch.zeros(1, 3, 64, 96)}, ["scores", "boxes"], {"image": [2, 3]})
    del network
    if weight_type == "float32":
        return model
    from skimage import data

    from tiepoint.detectors.int8 import quantise

    # These photos come inside scikit-image. They only set the range of each layer's values.
    grey = cv2.cvtColor(data.camera(), cv2.COLOR_GRAY2RGB)
    photos = [
        data.astronaut(),
        data.stereo_motorcycle()[0],
        data.coffee(),
        data.chelsea(),
        data.rocket(),
        grey,
    ]
    sides = [256, 320, 256, 192, 256, 320]
    examples = [prepare(rgb[..., ::-1], side, 2 * side) for rgb, side in zip(photos, sides, strict=True)]
    # Attention stays in float32: it is a small part of the work, and rounding it moves the boxes.
    return quantise(model, examples, weight_type, backbone="/backbone/model/", products="/fc")
