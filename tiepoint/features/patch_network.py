"""The two-tower patch network of He, Fan, Qin and Shen."""

import numpy as np
import torch
from torch import Tensor, nn

from tiepoint.runtime.device import half_precision

WEIGHTS_KIND = "descriptor"
DESCRIBE_BATCH = 256


class PatchNetwork(nn.Module):
    """Towers that share their weights, and fully connected layers that score the two vectors together."""

    def __init__(self, channels: list[int], descriptor: int, metric: int) -> None:
        super().__init__()
        layers: list[nn.Module] = []
        for incoming, outgoing, kernel, stride in zip(
            [1, *channels], channels, (7, 5, 3), (2, 1, 1), strict=False
        ):
            layers += [nn.Conv2d(incoming, outgoing, kernel, stride, kernel // 2), nn.ReLU(), nn.MaxPool2d(2)]
        self.tower = nn.Sequential(*layers, nn.Flatten(), nn.Linear(channels[-1] * 4 * 4, descriptor))
        self.compare = nn.Linear(2 * descriptor, 2 * metric)
        self.score = nn.Linear(2 * metric, 2)
        self._start_as_distance()

    def embed(self, patches: Tensor) -> Tensor:
        """uint8 patches (N, 64, 64) to descriptors (N, D)."""
        grey = patches[:, None].float()
        spread, mean = torch.std_mean(grey, dim=(2, 3), keepdim=True)
        with half_precision(patches.device):
            return self.tower(
                ((grey - mean) / (spread + 1)).contiguous(memory_format=torch.channels_last)
            ).float()

    def forward(self, first: Tensor, second: Tensor) -> Tensor:
        """Logits (N, 2) for "different" and "the same"."""
        both = torch.cat(self.embed(torch.cat([first, second])).chunk(2), dim=1)
        return self.score(self.compare(both).relu())

    @torch.inference_mode()
    def describe(self, patches: np.ndarray) -> np.ndarray:
        """The towers' fully connected output at unit length, (N, D) float32."""
        device = self.score.weight.device
        batches = torch.from_numpy(patches).split(DESCRIBE_BATCH)
        return nn.functional.normalize(torch.cat([self.embed(b.to(device)) for b in batches])).cpu().numpy()

    @torch.no_grad()
    def _start_as_distance(self) -> None:
        """Start the scoring layers as an L1 distance between projections of the two vectors.

        From a random start they learn a comparison of their own, and the towers' vectors are then of
        little use to a nearest-neighbour search. All weights stay free in training.
        """
        metric = self.compare.out_features // 2
        descriptor = self.compare.in_features // 2
        projection = nn.init.orthogonal_(torch.empty(metric, descriptor))
        difference = torch.cat([projection, -projection], dim=1)
        self.compare.weight.copy_(torch.cat([difference, -difference]))
        self.compare.bias.zero_()
        self.score.weight.copy_(torch.tensor([[0.5], [-0.5]]).expand(2, 2 * metric) / metric**0.5)
        self.score.bias.copy_(torch.tensor([-2.0, 2.0]))
