"""Network weights as safetensors files that describe their own architecture."""

import json
from collections.abc import Callable
from pathlib import Path
from typing import Any, TypeVar

from safetensors import SafetensorError, safe_open
from safetensors.torch import load_file, save
from torch import nn

from tiepoint.core.errors import TiepointError, first_line

FORMAT_VERSION = 1
Network = TypeVar("Network", bound=nn.Module)


def save_weights(path: Path, network: nn.Module, kind: str, shape: dict[str, Any]) -> None:
    """`shape` holds whatever is needed to build the network again."""
    header = {"kind": kind, "version": FORMAT_VERSION, "shape": shape}
    tensors = {name: tensor.cpu().contiguous() for name, tensor in network.state_dict().items()}
    # One metadata key: safetensors writes several in no fixed order, and runs must repeat byte for byte.
    path.write_bytes(save(tensors, {"tiepoint": json.dumps(header)}))


def load_weights(path: Path, kind: str, build: Callable[[dict[str, Any]], Network]) -> Network:
    """Build a network from the file's `shape` and fill it, in evaluation mode on the CPU.

    `path` may be the folder that a training wrote.
    """
    path = path / "weights.safetensors" if path.is_dir() else path
    if not path.is_file():
        raise TiepointError(f"{path}: no such weights file")
    try:
        with safe_open(path, "pt") as file:
            header = json.loads((file.metadata() or {}).get("tiepoint", "{}"))
    except SafetensorError as error:
        raise TiepointError(f"{path}: not a safetensors file ({first_line(error)})") from None
    if header.get("kind") != kind:
        raise TiepointError(f"{path}: holds {header.get('kind', 'unknown')} weights, not {kind} weights")
    if header["version"] > FORMAT_VERSION:
        raise TiepointError(f"{path}: format version {header['version']} needs a newer tiepoint")
    network = build(header["shape"])
    network.load_state_dict(load_file(path))
    return network.eval()
