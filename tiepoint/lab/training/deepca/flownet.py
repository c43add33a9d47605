"""The encoder's starting weights: a FlowNet-S that the user supplies, or one pretrained here."""

import pickle
from collections.abc import Mapping
from pathlib import Path

import torch
from safetensors.torch import load_file, save_file

from tiepoint.core.errors import TiepointError, first_line
from tiepoint.papers.deepca.network import ENCODER, DeepCaVo


def extract_encoder(checkpoint: Path, output: Path) -> None:
    """Copy the ten convolutions out of a PyTorch checkpoint, whose keys are `conv1.0.weight` and so on."""
    try:
        content = torch.load(checkpoint, "cpu", weights_only=True)
    except (pickle.UnpicklingError, RuntimeError, EOFError) as error:
        raise TiepointError(
            f"{checkpoint}: not a PyTorch file of plain weights ({first_line(error)})"
        ) from None
    tensors = content.get("state_dict", content) if isinstance(content, dict) else {}
    tensors = {name.removeprefix("module."): tensor for name, tensor in tensors.items()}
    wanted = [f"{layer}.0.{part}" for layer in ENCODER for part in ("weight", "bias")]
    if missing := [name for name in wanted if name not in tensors]:
        raise TiepointError(
            f"{checkpoint}: has no {missing[0]}; give a FlowNet-S without batch normalisation"
        )
    save_encoder({name: tensors[name] for name in wanted}, output)


def save_encoder(tensors: Mapping[str, torch.Tensor], output: Path) -> None:
    output.parent.mkdir(parents=True, exist_ok=True)
    save_file({name: tensor.cpu().contiguous() for name, tensor in tensors.items()}, output)


def load_encoder(network: DeepCaVo, path: Path) -> None:
    tensors = load_file(path)
    if any(tensors[name].shape != own.shape for name, own in network.encoder.state_dict().items()):
        raise TiepointError(f"{path}: fits only a network with channels: {len(tensors['conv1.0.bias'])}")
    network.encoder.load_state_dict(tensors)
