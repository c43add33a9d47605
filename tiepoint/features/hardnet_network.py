"""A small patch descriptor in the manner of HardNet (Mishchuk, Mishkin, Radenovic and Matas, 2017)."""

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn import functional

from tiepoint.runtime.device import half_precision

WEIGHTS_KIND = "hardnet"
LENGTH = 128
DESCRIBE_BATCH = {"cpu": 128, "cuda": 4096}


class HardNet(nn.Module):
    def __init__(self, channels: list[int]) -> None:
        super().__init__()
        fine, middle, coarse = channels
        layers: list[nn.Module] = []
        for incoming, outgoing, stride in zip(
            (1, fine, middle, middle, coarse),
            (fine, middle, middle, coarse, coarse),
            (1, 2, 1, 2, 1),
            strict=True,
        ):
            convolution = nn.Conv2d(incoming, outgoing, 3, stride, 1, bias=False)
            layers += [convolution, nn.BatchNorm2d(outgoing, affine=False), nn.ReLU(inplace=True)]
        self.layers = nn.Sequential(*layers, nn.Flatten(), nn.Linear(coarse * 8 * 8, LENGTH, bias=False))
        self.whiten = nn.BatchNorm1d(LENGTH, affine=False)
        self.to(memory_format=torch.channels_last)

    def forward(self, patches: Tensor) -> Tensor:
        """Grey patches (N, 64, 64) to unit vectors (N, 128)."""
        grey = functional.avg_pool2d(patches[:, None].float(), 2)
        spread, mean = torch.std_mean(grey, dim=(2, 3), keepdim=True)
        with half_precision(patches.device):
            vectors = self.layers((grey - mean) / (spread + 0.5))
        return functional.normalize(self.whiten(vectors.float()))

    @torch.inference_mode()
    def describe(self, patches: np.ndarray) -> np.ndarray:
        device = next(self.parameters()).device
        batches = torch.from_numpy(patches).to(device).split(DESCRIBE_BATCH[device.type])
        return torch.cat([self(batch) for batch in batches]).cpu().numpy()
