"""Train one variant of the odometry network."""

import math
from collections.abc import Sequence
from pathlib import Path

import numpy as np
import torch
from torch import Tensor

from tiepoint.core.errors import TiepointError
from tiepoint.io.outputs import atomic_directory, write_json
from tiepoint.lab.training.deepca.batches import (
    Batch,
    Window,
    augmented_batch,
    list_windows,
    motions_along,
    plain_batch,
)
from tiepoint.lab.training.deepca.checkpoint import Training, fingerprint_of
from tiepoint.lab.training.deepca.clips import TrainingClip
from tiepoint.lab.training.deepca.flownet import load_encoder
from tiepoint.lab.training.threads import one_thread
from tiepoint.papers.deepca.network import WEIGHTS_KIND, DeepCaVo
from tiepoint.papers.deepca.settings import VARIANTS, OdometryTraining
from tiepoint.runtime.device import full_precision, torch_device
from tiepoint.runtime.progress import progress
from tiepoint.runtime.weights import save_weights

MOMENTUM = 0.9
LONGEST_GRADIENT = 5.0


@one_thread()
def train_odometry(
    train: Sequence[TrainingClip],
    validate: Sequence[TrainingClip],
    output: Path,
    variant: str,
    settings: OdometryTraining,
    device: str,
    *,
    checkpoint: Path | None = None,
    encoder: Path | None = None,
) -> None:
    """Write `training.json`, and the epoch that validates best as `weights.safetensors`."""
    windows = list_windows(train, settings.window)
    held_out = list_windows(validate, settings.window)[:: settings.window]
    network = new_network(train[0], variant, settings)
    if encoder:
        load_encoder(network, encoder)
    arrays = [array for clip in (*train, *validate) for array in (clip.images, clip.world_from_camera)]
    arrays += [tensor.numpy() for tensor in network.state_dict().values()]
    fingerprint = fingerprint_of(__name__, (variant, settings, [clip.camera for clip in train]), arrays)
    state = Training(network.to(torch_device(device)), new_optimiser(network, settings))
    if checkpoint:
        state.resume(checkpoint, fingerprint)

    for epoch in progress(range(len(state.history) + 1, settings.epochs + 1), variant, unit="epoch"):
        loss = train_epoch(network, state.optimiser, windows, variant, settings, epoch)
        state.history.append({"epoch": epoch, "loss": loss, **_validate(network, held_out, settings)})
        if not all(map(math.isfinite, state.history[-1].values())):
            raise TiepointError(f"training {variant} diverged in epoch {epoch}: lower learning_rate")
        if best_epoch(state.history)["epoch"] == epoch:
            state.best = {name: tensor.cpu().clone() for name, tensor in network.state_dict().items()}
        if checkpoint:
            state.save(checkpoint, fingerprint)

    network.load_state_dict(state.best)
    about = {
        "train": [clip.name for clip in train],
        "validate": [clip.name for clip in validate],
        "size": network.size,
        "is_pretrained": encoder is not None,
        "settings": settings.model_dump(),
    }
    steps = motions_along(np.stack([clip.world_from_camera[rows] for clip, rows in windows]))
    record = {"about": about, "mean_motion": steps.mean(axis=(0, 1)).tolist(), "history": state.history}
    with atomic_directory(output) as folder:
        save_weights(folder / "weights.safetensors", network, WEIGHTS_KIND, network.shape)
        write_json(folder / "training.json", record | {"kept": best_epoch(state.history)})
    if checkpoint:
        checkpoint.unlink()


def new_network(clip: TrainingClip, variant: str, settings: OdometryTraining) -> DeepCaVo:
    torch.manual_seed(settings.seed)
    shape = settings.model_dump(include={"channels", "hidden", "window"})
    height, width = clip.images.shape[1:3]
    return DeepCaVo(width=width, height=height, attention=VARIANTS[variant].attention, **shape)


def new_optimiser(network: DeepCaVo, settings: OdometryTraining) -> torch.optim.Optimizer:
    if settings.optimiser == "adam":
        return torch.optim.Adam(network.parameters(), settings.learning_rate, fused=True)
    return torch.optim.SGD(network.parameters(), settings.learning_rate, MOMENTUM)


def train_epoch(
    network: DeepCaVo,
    optimiser: torch.optim.Optimizer,
    windows: Sequence[Window],
    variant: str,
    settings: OdometryTraining,
    epoch: int,
) -> float:
    """The mean loss. The draws and the rate follow from the epoch's number, so a resumed run repeats them."""
    random = np.random.default_rng([settings.seed, epoch])
    fall = (1 + math.cos(math.pi * (epoch - 1) / settings.epochs)) / 2
    optimiser.param_groups[0]["lr"] = settings.learning_rate * fall
    # Windows overlap, so one in every `window` of them shows about each pair of frames once.
    chosen = [windows[index] for index in random.permutation(len(windows))[:: settings.window]]
    losses = []
    device = network.pose.weight.device
    for start in range(0, len(chosen), settings.batch):
        batch = augmented_batch(chosen[start : start + settings.batch], settings.augmentation, random, device)
        errors = _squared_errors(network, batch.with_reversed() if VARIANTS[variant].both_ways else batch)
        loss = _loss(errors, settings.beta)
        optimiser.zero_grad()
        with full_precision(device):
            loss.backward()
        torch.nn.utils.clip_grad_norm_(network.parameters(), LONGEST_GRADIENT)
        optimiser.step()
        losses.append(loss.detach())
    return torch.stack(losses).mean().item()


def best_epoch(history: Sequence[dict[str, float]]) -> dict[str, float]:
    """By the product of the two errors, in which neither metres nor degrees can outweigh the other."""
    return min(history, key=lambda row: row["validation_step_m"] * row["validation_step_deg"])


@torch.no_grad()
def _validate(network: DeepCaVo, windows: Sequence[Window], settings: OdometryTraining) -> dict[str, float]:
    batches = (
        plain_batch(windows[start : start + settings.batch], network.pose.weight.device)
        for start in range(0, len(windows), settings.batch)
    )
    errors = torch.cat([_squared_errors(network, batch) for batch in batches])
    return {
        "validation_loss": _loss(errors, settings.beta).item(),
        "validation_step_m": math.sqrt(3 * errors[..., :3].mean()),
        "validation_step_deg": math.degrees(math.sqrt(3 * errors[..., 3:].mean())),
    }


def _squared_errors(network: DeepCaVo, batch: Batch) -> Tensor:
    motions, _ = network(batch.frames)
    return (motions - torch.from_numpy(batch.motions).to(motions)).square()


def _loss(errors: Tensor, beta: float) -> Tensor:
    return errors[..., :3].mean() + beta * errors[..., 3:].mean()
