"""What the device `auto` means for a network that the CPU can run without torch."""

import time
from collections.abc import Iterator
from contextlib import contextmanager
from math import inf

from tiepoint.runtime.device import check_device, gpu_count, resolve_device
from tiepoint.runtime.progress import work_left

GPU_START_S = 12.0
"""To import torch, start CUDA and load a network, as measured on an H100."""
LEAST_EVIDENCE_S = 0.5


class DeviceChoice:
    """`auto` starts on the CPU, and moves to a GPU once the rest of the run would repay its start.

    `gpu_s` is what a unit of the work takes on a GPU. A `device` that is named is kept.
    """

    def __init__(self, device: str, gpu_s: float) -> None:
        is_auto = check_device(device) == "auto"
        self.device = "cpu" if is_auto else resolve_device(device)
        self._may_move = is_auto and gpu_count() > 0
        self._gpu_s = gpu_s
        self._forgone_s = 0.0
        self._counted_until_s = -inf

    @contextmanager
    def timing(self, units: int = 1) -> Iterator[None]:
        """Around the network's work on `device`. Time that several threads spend at once counts once."""
        start_s = time.perf_counter()
        yield
        if self._may_move:
            start_s, self._counted_until_s = max(start_s, self._counted_until_s), time.perf_counter()
            self._forgone_s += self._counted_until_s - start_s - units * self._gpu_s
            if self._forgone_s > LEAST_EVIDENCE_S and self._forgone_s * work_left() > GPU_START_S:
                self._may_move = False
                self.device = resolve_device("auto")
