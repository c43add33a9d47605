"""DETR on a GPU: in half precision, a batch at a time, and with the images resized there."""

from collections.abc import Callable, Sequence
from pathlib import Path

import torch
from torch import Tensor
from torch.nn import functional

from tiepoint.detectors.checkpoint import Checkpoint
from tiepoint.runtime.traced import Replayed, open_traced


def open_detr(
    checkpoint: Checkpoint,
    key: Sequence[object],
    device: str,
    input_size: Callable[[int, int], tuple[int, int]],
    levels: Sequence[Sequence[float]],
) -> Replayed:
    """From BGR images (N, H, W, 3) to each one's class probabilities and boxes.

    `input_size` gives the network's width and height for an image's. `levels` are RGB's mean and deviation.
    """

    def build() -> tuple[torch.nn.Module, list[Tensor]]:
        from tiepoint.detectors.detr_export import detr_network

        return detr_network(checkpoint), [torch.zeros(2, 3, 64, 96)]

    network = open_traced("detr", [*key, Path(__file__)], build, device)
    mean, deviation = 255 * torch.tensor(levels, device=device)[..., None, None]

    def detect(images: Tensor) -> Sequence[Tensor]:
        width, height = input_size(images.shape[2], images.shape[1])
        planes = images.flip(-1).permute(0, 3, 1, 2).float()
        resized = functional.interpolate(planes, (height, width), mode="bilinear", antialias=True)
        return network((resized - mean) / deviation)

    return Replayed(detect, device)
