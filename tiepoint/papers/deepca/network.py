"""DeepCA-VO (Xiong and Liu): FlowNet-S's encoder, channel attention, one LSTM layer, a relative pose."""

import math
from typing import Any

import torch
from torch import Tensor, nn

from tiepoint.runtime.device import full_precision, half_precision

WEIGHTS_KIND = "odometry"
ATTENTION_REDUCTION = 16
ROTATION_UNIT_RAD = 0.05  # The last layer's unit, so that one learning rate suits metres and radians.
State = tuple[Tensor, Tensor]

# FlowNet-S's convolutions by name: kernel, stride, and channels as a multiple of the first one's.
ENCODER = {
    "conv1": (7, 2, 1),
    "conv2": (5, 2, 2),
    "conv3": (5, 2, 4),
    "conv3_1": (3, 1, 4),
    "conv4": (3, 2, 8),
    "conv4_1": (3, 1, 8),
    "conv5": (3, 2, 8),
    "conv5_1": (3, 1, 8),
    "conv6": (3, 2, 16),
    "conv6_1": (3, 1, 16),
}
TOTAL_STRIDE = 2 * math.prod(stride for _, stride, _ in ENCODER.values())


def new_encoder(channels: int) -> nn.Sequential:
    encoder = nn.Sequential()
    incoming = 6  # Two RGB frames.
    for name, (kernel, stride, multiple) in ENCODER.items():
        convolution = nn.Conv2d(incoming, channels * multiple, kernel, stride, kernel // 2)
        nn.init.kaiming_normal_(convolution.weight)  # torch's default fades out over ten layers.
        encoder.add_module(name, nn.Sequential(convolution, nn.ReLU()))
        incoming = channels * multiple
    # Half of the first filters start on the two frames' difference, where motion shows.
    filters = encoder.get_parameter("conv1.0.weight").detach()
    filters[::2, 3:] = -filters[::2, :3]
    filters.mul_(2)
    return encoder


def stacked_pairs(frames: Tensor) -> Tensor:
    """RGB (B, T + 1, H, W, 3) as the encoder's input (B * T, 6, H, W)."""
    images = frames.float() / 255
    images = images - images.mean(dim=(2, 3), keepdim=True)
    return torch.cat([images[:, :-1], images[:, 1:]], dim=-1).flatten(0, 1).permute(0, 3, 1, 2)


class ChannelAttention(nn.Module):
    """Squeeze and excitation."""

    def __init__(self, channels: int) -> None:
        super().__init__()
        narrow = channels // ATTENTION_REDUCTION
        self.gate = nn.Sequential(
            nn.Linear(channels, narrow), nn.ReLU(), nn.Linear(narrow, channels), nn.Sigmoid()
        )

    def forward(self, maps: Tensor) -> Tensor:
        return maps * self.gate(maps.mean(dim=(2, 3)))[..., None, None]


class DeepCaVo(nn.Module):
    def __init__(self, *, width: int, height: int, channels: int, hidden: int, window: int, attention: bool):
        super().__init__()
        self.size = (width, height)
        self.window = window
        self.shape: dict[str, Any] = {
            "width": width,
            "height": height,
            "channels": channels,
            "hidden": hidden,
            "window": window,
            "attention": attention,
        }
        self.encoder = new_encoder(channels)
        incoming = channels * ENCODER["conv6_1"][2]
        self.encoder.add_module("pool", nn.MaxPool2d(2, ceil_mode=True))
        cells = math.ceil(width / TOTAL_STRIDE) * math.ceil(height / TOTAL_STRIDE)
        self.lstm = nn.LSTM(incoming * cells, hidden, batch_first=True)
        self.pose = nn.Linear(hidden, 6)
        # Made last, so that with one seed the variants' other layers start alike.
        self.attention = ChannelAttention(incoming) if attention else nn.Identity()

    def forward(self, frames: Tensor, state: State | None = None) -> tuple[Tensor, State]:
        """RGB (B, T + 1, H, W, 3) to `previous_from_current` (B, T, 6): metres, then a rotation vector."""
        with half_precision(frames.device, unbounded=True):
            features = self.attention(self.encoder(stacked_pairs(frames)))
        with full_precision(frames.device):  # A shorter mantissa would show in the poses.
            outputs, final = self.lstm(features.float().reshape(len(frames), frames.shape[1] - 1, -1), state)
            translations, rotations = self.pose(outputs).split(3, dim=-1)
        return torch.cat([translations, rotations * ROTATION_UNIT_RAD], dim=-1), final
