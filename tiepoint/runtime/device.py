"""Choose where networks run, and in what precision. torch is imported only to try a GPU, or to use it."""

import ctypes
import os
import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from functools import cache
from importlib.util import find_spec
from typing import TYPE_CHECKING, Any

from tiepoint.core.errors import TiepointError, first_line

if TYPE_CHECKING:
    import torch


def check_device(name: str) -> str:
    kind, colon, number = name.partition(":")
    if name != "auto" and (kind not in ("cpu", "cuda") or (colon and not number.isdecimal())):
        raise TiepointError(f"unknown device {name!r}: choose from auto, cpu, cuda, cuda:N")
    return name


def resolve_device(name: str) -> str:
    """`cpu`, `cuda` or `cuda:N`. `auto` is the first GPU on which torch's kernels run, or else the CPU.

    A device asked for by name is never swapped for another.
    """
    if check_device(name) == "auto":
        working = (number for number in range(gpu_count()) if _cuda_fault(number) is None)
        return next((f"cuda:{number}" if number else "cuda" for number in working), "cpu")
    kind, _, number = name.partition(":")
    if kind == "cpu":
        return kind
    if fault := _cuda_fault(int(number or 0)):
        raise TiepointError(f"device {name}: {fault}")
    return f"cuda:{int(number)}" if number else kind


def torch_device(name: str) -> "torch.device":
    import torch

    return torch.device(resolve_device(name))


def half_precision(device: "torch.device", unbounded: bool = False) -> "torch.autocast":
    """On CUDA, float16. Gradients and `unbounded` activations can leave its range: they get bfloat16 where
    the GPU has it, and otherwise float32.
    """
    import torch

    is_wide = unbounded or torch.is_grad_enabled()
    is_able = device.type == "cuda" and (not is_wide or torch.cuda.get_device_capability(device)[0] >= 8)
    # A trace must see each weight being cast, which autocast's cache would hide.
    return torch.autocast(
        device.type, torch.bfloat16 if is_wide else torch.float16, is_able, cache_enabled=False
    )


@contextmanager
def full_precision(device: "torch.device") -> Iterator[None]:
    """True float32: no autocast, and no TF32, whose 10-bit mantissa cuDNN otherwise uses unasked.

    The TF32 switches are the whole process's. A backward pass obeys them only if it runs inside too.
    """
    import torch

    backends: Any = torch.backends
    switches = [backends.cuda.matmul, backends.cudnn.conv, backends.cudnn.rnn]
    before = [(switch, switch.fp32_precision) for switch in switches if device.type == "cuda"]
    try:
        for switch, _ in before:
            switch.fp32_precision = "ieee"
        with torch.autocast(device.type, enabled=False):
            yield
    finally:
        for switch, precision in before:
            switch.fp32_precision = precision


@cache
def gpu_count() -> int:
    """Asks NVIDIA's driver, which takes no time where there is none. torch's ROCm builds say `cuda` too."""
    if os.access("/dev/kfd", os.R_OK) and find_spec("torch"):
        import torch

        if torch.version.hip:
            return torch.cuda.device_count()
    try:
        driver = ctypes.CDLL("nvcuda.dll" if os.name == "nt" else "libcuda.so.1")
    except OSError:
        return 0
    count = ctypes.c_int()
    has_failed = driver.cuInit(0) or driver.cuDeviceGetCount(ctypes.byref(count))
    return 0 if has_failed else count.value


@cache
def _cuda_fault(number: int) -> str | None:
    """Why torch cannot use this GPU. It lists ones that it has no kernels for, or whose driver is too old."""
    if number >= gpu_count():
        return f"{gpu_count()} CUDA devices are found here"
    if not find_spec("torch"):
        return "torch is not installed"
    import torch

    try:
        with warnings.catch_warnings(action="ignore"):
            ones = torch.ones(1, 8, 8, 8, device=f"cuda:{number}")
            # One kernel each of torch's own, cuDNN's and cuBLAS's, which drop old GPUs separately.
            torch.nn.functional.conv2d(ones @ ones, ones).sum().item()
    except Exception as error:  # A build without CUDA raises AssertionError, and the others vary by version.
        return f"this PyTorch cannot run CUDA kernels on it ({first_line(error)})"
    return None
