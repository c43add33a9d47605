"""A training's state after an epoch, from which a killed run goes on to the same result."""

import hashlib
import json
import os
from collections.abc import Iterable
from dataclasses import dataclass, field
from pathlib import Path

import numpy as np
import torch
from safetensors import safe_open
from safetensors.torch import load_file, save_file
from torch import Tensor, nn

from tiepoint.lab.fingerprint import fingerprint as code_fingerprint


@dataclass
class Training:
    """`best` holds the weights of the epoch that validates best."""

    network: nn.Module
    optimiser: torch.optim.Optimizer
    history: list[dict[str, float]] = field(default_factory=list)
    best: dict[str, Tensor] = field(default_factory=dict)

    def save(self, path: Path, fingerprint: str) -> None:
        parts = {"network": self.network.state_dict(), "best": self.best}
        parts |= {str(number): state for number, state in self.optimiser.state_dict()["state"].items()}
        tensors = {
            f"{part}/{name}": tensor.cpu().contiguous()
            for part, own in parts.items()
            for name, tensor in own.items()
        }
        path.parent.mkdir(parents=True, exist_ok=True)
        scratch = path.with_suffix(".partial")
        save_file(tensors, scratch, {"fingerprint": fingerprint, "history": json.dumps(self.history)})
        with scratch.open("rb+") as file:
            os.fsync(file.fileno())
        scratch.replace(path)

    def resume(self, path: Path, fingerprint: str) -> None:
        """A checkpoint of other data, settings or code is ignored."""
        if not path.exists():
            return
        with safe_open(path, "pt") as file:
            header = file.metadata()
        if header["fingerprint"] != fingerprint:
            return
        parts: dict[str, dict[str, Tensor]] = {}
        for key, tensor in load_file(path).items():
            part, _, name = key.partition("/")
            parts.setdefault(part, {})[name] = tensor.clone()
        self.history = json.loads(header["history"])
        self.best = parts.pop("best")
        self.network.load_state_dict(parts.pop("network"))
        states = {int(number): state for number, state in parts.items()}
        self.optimiser.load_state_dict(self.optimiser.state_dict() | {"state": states})


def fingerprint_of(module: str, settings: object, arrays: Iterable[np.ndarray]) -> str:
    """Covers the code and the libraries that `module` reaches, so that an edit cannot be resumed over."""
    digest = hashlib.sha256(repr((settings, code_fingerprint(module))).encode())
    for array in arrays:
        digest.update(np.ascontiguousarray(array).data)
    return digest.hexdigest()
