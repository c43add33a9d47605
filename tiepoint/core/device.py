"""Choose where networks run."""

import torch

from tiepoint.core.errors import TiepointError


def torch_device(name: str) -> torch.device:
    """`auto` is CUDA where there is one. A device asked for by name is never swapped for another."""
    if name == "auto":
        name = "cuda" if torch.cuda.is_available() else "cpu"
    kind, _, number = name.partition(":")
    if kind not in ("cpu", "cuda") or not (number or "0").isdigit():
        raise TiepointError(f"unknown device {name!r}: choose from auto, cpu, cuda, cuda:N")
    if kind == "cuda" and int(number or 0) >= torch.cuda.device_count():
        raise TiepointError(f"device {name}: PyTorch finds {torch.cuda.device_count()} CUDA devices here")
    return torch.device(name)


def half_precision(device: torch.device, unbounded: bool = False) -> torch.autocast:
    """On CUDA, float16. Gradients and `unbounded` activations can leave its range: they get bfloat16 where
    the GPU has it, and otherwise float32.
    """
    is_wide = unbounded or torch.is_grad_enabled()
    is_able = device.type == "cuda" and (not is_wide or torch.cuda.get_device_capability(device)[0] >= 8)
    return torch.autocast(device.type, torch.bfloat16 if is_wide else torch.float16, enabled=is_able)
