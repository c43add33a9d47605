"""Teach the encoder optical flow, as FlowNet's was taught, with OpenCV's DIS as the teacher.

No pose is read, and every variant of a split starts from the result.
"""

import math
from collections.abc import Sequence
from pathlib import Path

import cv2
import numpy as np
import torch
from torch import Tensor, nn
from torch.nn import functional

from tiepoint.lab.training.deepca.batches import augmented_batch, list_windows
from tiepoint.lab.training.deepca.clips import TrainingClip
from tiepoint.lab.training.deepca.flownet import save_encoder
from tiepoint.lab.training.threads import one_thread
from tiepoint.papers.deepca.network import ENCODER, new_encoder, stacked_pairs
from tiepoint.papers.deepca.settings import FlowPretraining
from tiepoint.runtime.device import half_precision, torch_device
from tiepoint.runtime.progress import progress

HEADS = {"conv3_1": 8, "conv4_1": 16, "conv5_1": 32, "conv6_1": 64}
"""The layers that must give the flow, and their strides."""
FLOW_STRIDE = 8
"""Every head gives the flow this finely, so that the deepest layer has to keep the whole field."""
FLOW_UNIT = 1 / 64
"""The heads' unit, as a share of the picture's width."""
TEACHER_WIDTH = 256
"""DIS stops at about this width."""
SMALL_ERROR_PX = 0.25
GAIN_SPREAD = 0.2
FLICKER_SPREAD = 0.04


class FlowNetwork(nn.Module):
    def __init__(self, channels: int) -> None:
        super().__init__()
        self.encoder = new_encoder(channels)
        self.heads = nn.ModuleDict()
        for name, stride in HEADS.items():
            cells = stride // FLOW_STRIDE
            head = nn.Conv2d(channels * ENCODER[name][2], 2 * cells**2, 1)
            nn.init.zeros_(head.weight)
            self.heads[name] = nn.Sequential(head, nn.PixelShuffle(cells))

    def forward(self, frames: Tensor) -> Tensor:
        """RGB pairs (B, 2, H, W, 3) to each head's flow in pixels (heads, B, 2, H / 8, W / 8)."""
        height, width = frames.shape[2:4]
        rows, columns = math.ceil(height / FLOW_STRIDE), math.ceil(width / FLOW_STRIDE)
        maps, flows = stacked_pairs(frames), []
        with half_precision(frames.device, unbounded=True):
            for name in ENCODER:
                maps = self.encoder.get_submodule(name)(maps)
                if name in HEADS:
                    flows.append(self.heads[name](maps)[..., :rows, :columns])
        return torch.stack(flows).float() * (FLOW_UNIT * width)


@one_thread()
def pretrain_encoder(
    clips: Sequence[TrainingClip],
    output: Path,
    channels: int,
    settings: FlowPretraining,
    device: str,
) -> list[float]:
    """Write an encoder whose first layer has `channels`. Gives each step's mean error, in pixels."""
    torch.manual_seed(settings.seed)
    random = np.random.default_rng(settings.seed)
    place = torch_device(device)
    network = FlowNetwork(channels).to(place)
    optimiser = torch.optim.Adam(network.parameters(), fused=True)
    rates = torch.optim.lr_scheduler.OneCycleLR(
        optimiser, settings.learning_rate, settings.steps, pct_start=0.1
    )
    windows = list_windows(clips, 1)
    errors = []
    for _ in progress(range(settings.steps), "flow", unit="step"):
        chosen = [windows[index] for index in random.integers(len(windows), size=settings.batch)]
        either_way = augmented_batch(chosen, settings.augmentation, random, place).frames
        either_way[::2] = either_way[::2].flip(1)
        error = (network(_relit(either_way, random)) - teacher_flow(either_way)).abs()
        optimiser.zero_grad()
        # The teacher blunders on blank walls and near the edges, and a root gives that little weight.
        (error + SMALL_ERROR_PX).sqrt().mean().backward()
        optimiser.step()
        rates.step()
        errors.append(error.mean().item())
    save_encoder(network.encoder.state_dict(), output)
    return errors


def teacher_flow(frames: Tensor) -> Tensor:
    """RGB pairs (B, 2, H, W, 3) to the flow from the first to the second, in pixels (B, 2, H / 8, W / 8)."""
    teacher = cv2.DISOpticalFlow_create(cv2.DISOPTICAL_FLOW_PRESET_ULTRAFAST)
    teacher.setFinestScale(max(0, round(math.log2(frames.shape[3] / TEACHER_WIDTH))))
    flows = [
        teacher.calc(*(cv2.cvtColor(image, cv2.COLOR_RGB2GRAY) for image in pair), None)
        for pair in frames.to(torch.uint8).cpu().numpy()
    ]
    fine = torch.from_numpy(np.stack(flows)).to(frames.device).permute(0, 3, 1, 2)
    return functional.avg_pool2d(fine, FLOW_STRIDE, ceil_mode=True)


def _relit(frames: Tensor, random: np.random.Generator) -> Tensor:
    """Each pair is exposed differently, and its two frames a little apart."""
    stops = random.normal(0, GAIN_SPREAD, (len(frames), 1)) + random.normal(
        0, FLICKER_SPREAD, frames.shape[:2]
    )
    return (frames * torch.from_numpy(np.exp(stops)).to(frames)[..., None, None, None]).clamp_(max=255)
