"""Train one variant of the odometry network."""

from collections.abc import Sequence
from pathlib import Path

import numpy as np
import torch
from torch import Tensor

from tiepoint.device import torch_device
from tiepoint.errors import TiepointError
from tiepoint.geometry.poses import relative, to_vector
from tiepoint.odometry.clips import Clip
from tiepoint.odometry.network import WEIGHTS_KIND, DeepCaVo
from tiepoint.odometry.settings import VARIANTS, OdometryTraining
from tiepoint.outputs import staged, write_json
from tiepoint.weights import save_weights

MOMENTUM = 0.9
Window = tuple[Clip, np.ndarray]
"""A clip and rows of it, in the order in which the network sees them."""


def train_odometry(
    clips: Sequence[Clip], output: Path, variant: str, settings: OdometryTraining, device: str
) -> None:
    """Write `weights.safetensors` and `training.json`."""
    windows = _list_windows(clips, settings.window)
    torch.manual_seed(settings.seed)
    network = DeepCaVo(
        width=clips[0].images.shape[2],
        height=clips[0].images.shape[1],
        attention=VARIANTS[variant].attention,
        **settings.model_dump(include={"channels", "hidden", "window"}),
    ).to(torch_device(device))
    optimiser = (
        torch.optim.Adam(network.parameters(), settings.learning_rate)
        if settings.optimiser == "adam"
        else torch.optim.SGD(network.parameters(), settings.learning_rate, MOMENTUM)
    )
    schedule = torch.optim.lr_scheduler.CosineAnnealingLR(optimiser, settings.epochs)
    random = np.random.default_rng(settings.seed)
    history = []
    for epoch in range(1, settings.epochs + 1):
        # Windows overlap, so one in every `window` of them shows about each pair of frames once.
        chosen = random.permutation(len(windows))[:: settings.window]
        losses = []
        for start in range(0, len(chosen), settings.batch):
            batch = [windows[index] for index in chosen[start : start + settings.batch]]
            if VARIANTS[variant].both_ways:
                batch += [(clip, rows[::-1]) for clip, rows in batch]
            loss = window_loss(network, batch, settings.beta)
            optimiser.zero_grad()
            loss.backward()
            optimiser.step()
            losses.append(loss.item())
        schedule.step()
        if not np.isfinite(losses).all():
            raise TiepointError(f"training {variant} diverged in epoch {epoch}: lower learning_rate")
        history.append({"epoch": epoch, "loss": float(np.mean(losses))})

    about = {"train": [clip.name for clip in clips], "size": network.size, "settings": settings.model_dump()}
    mean_motion = true_motions(windows).mean(axis=(0, 1)).tolist()
    with staged(output) as folder:
        save_weights(folder / "weights.safetensors", network, WEIGHTS_KIND, network.shape)
        write_json(folder / "training.json", {"about": about, "mean_motion": mean_motion, "history": history})


def window_loss(network: DeepCaVo, windows: Sequence[Window], beta: float) -> Tensor:
    """Mean squared translation error plus `beta` times mean squared rotation error."""
    device = network.pose.weight.device
    motions, _ = network(torch.from_numpy(np.stack([clip.images[rows] for clip, rows in windows])).to(device))
    errors = (motions - torch.from_numpy(true_motions(windows)).to(motions)).square()
    return errors[..., :3].mean() + beta * errors[..., 3:].mean()


def true_motions(windows: Sequence[Window]) -> np.ndarray:
    """`previous_from_current` (B, T, 6) along each window."""
    poses = np.stack([clip.world_from_camera[rows] for clip, rows in windows])
    steps = relative(poses[:, :-1], poses[:, 1:])
    return to_vector(steps.reshape(-1, 4, 4)).reshape(len(windows), -1, 6)


def _list_windows(clips: Sequence[Clip], pairs: int) -> list[Window]:
    windows = [
        (clip, np.arange(first, first + pairs + 1))
        for clip in clips
        for first in np.flatnonzero(clip.frames[pairs:] - clip.frames[:-pairs] == pairs)
    ]
    if not windows:
        raise TiepointError(f"no training sequence has {pairs + 1} frames in a row with true poses")
    return windows
