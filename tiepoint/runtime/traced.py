"""Run networks on a GPU from a cached TorchScript trace, so that later runs do not import transformers.

All but the CUDA graph runs on the CPU too, which is how it is tested.
"""

import io
import threading
import warnings
from collections import Counter
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any

import numpy as np
import torch
from torch import Tensor

from tiepoint.core.errors import TiepointError, first_line
from tiepoint.runtime.device import half_precision
from tiepoint.runtime.exported import open_cached

PLAIN_CALLS = 2
"""With one shape of input, before a graph is made for it."""
MOST_GRAPHS = 8
"""Each keeps its own activations in the GPU's memory."""

TensorFunction = Callable[..., Sequence[Tensor]]


def open_traced(
    name: str,
    key: Sequence[object],
    build: Callable[[], tuple[torch.nn.Module, Sequence[Tensor]]],
    device: str,
) -> TensorFunction:
    """`build` gives the network and examples of its inputs. `key` is as for `open_exported`."""

    def trace() -> bytes:
        network, examples = build()
        network = network.to(device).eval().requires_grad_(False)
        file = io.BytesIO()
        with warnings.catch_warnings(action="ignore"), torch.no_grad(), half_precision(torch.device(device)):
            traced = torch.jit.trace(network, tuple(each.to(device) for each in examples), check_trace=False)
        with warnings.catch_warnings(action="ignore"):
            # Freezing casts the weights once, and puts the constants on the device.
            torch.jit.save(torch.jit.freeze(traced, optimize_numerics=False), file)
        return file.getvalue()

    def load(stored: Path | bytes) -> Any:
        try:
            with warnings.catch_warnings(action="ignore"):
                return torch.jit.load(io.BytesIO(stored.read_bytes() if isinstance(stored, Path) else stored))
        except (OSError, RuntimeError) as error:
            raise TiepointError(f"the trace of {name} cannot be read ({first_line(error)})") from None

    return open_cached(f"{name}.pt", [*key, device, torch.__version__, Path(__file__)], trace, load)


class Replayed:
    """A function of tensors as one of arrays. On a GPU, a shape of input that recurs gets a CUDA graph, which
    launches all its kernels at once. Any thread may call it.
    """

    def __init__(self, function: TensorFunction, device: str) -> None:
        self._function = function
        self._device = torch.device(device)
        self._can_record = self._device.type == "cuda"
        self._calls = Counter[tuple[torch.Size, ...]]()
        self._graphs: dict[tuple[torch.Size, ...], TensorFunction] = {}
        self._lock = threading.Lock()

    def __call__(self, *arrays: np.ndarray) -> list[np.ndarray]:
        with self._lock, torch.no_grad(), torch.jit.optimized_execution(False):
            inputs = [torch.from_numpy(array).to(self._device) for array in arrays]
            return [output.float().cpu().numpy() for output in self._runner(inputs)(*inputs)]

    def _runner(self, inputs: Sequence[Tensor]) -> TensorFunction:
        shapes = tuple(each.shape for each in inputs)
        if self._can_record and shapes not in self._graphs and len(self._graphs) < MOST_GRAPHS:
            self._calls[shapes] += 1
            if self._calls[shapes] > PLAIN_CALLS:
                try:
                    self._graphs[shapes] = self._record(inputs)
                except RuntimeError:  # An operation that waits for the host cannot be recorded.
                    self._can_record = False
        return self._graphs.get(shapes, self._function)

    def _record(self, examples: Sequence[Tensor]) -> TensorFunction:
        held = [each.clone() for each in examples]
        graph = torch.cuda.CUDAGraph()
        with torch.cuda.device(self._device):
            stream = torch.cuda.Stream()
            stream.wait_stream(torch.cuda.current_stream())
            with torch.cuda.stream(stream):
                self._function(*held)  # cuBLAS and cuDNN set up each stream as it is first used.
                with torch.cuda.graph(graph, stream=stream, capture_error_mode="thread_local"):
                    outputs = self._function(*held)

        def replay(*inputs: Tensor) -> Sequence[Tensor]:
            for own, given in zip(held, inputs, strict=True):
                own.copy_(given)
            graph.replay()
            return outputs

        return replay
