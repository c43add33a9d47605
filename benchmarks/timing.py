"""Time one contender in a process of its own. This runs in the peers' environment too."""

import json
import re
import sys
import time
from collections.abc import Callable, Mapping
from pathlib import Path
from typing import Any

WARM_UP_FRAMES = 4

Contender = Callable[[Path, Path, int | None], int]
"""Takes its input, a folder to write into and the most frames to do, and returns how many it did."""


def measure(contenders: Mapping[str, Contender]) -> None:
    """A first short run shows the start-up. A second shows the fixed cost, to take off the full one."""
    name, source, output, started = sys.argv[1:]
    ends = [float(started)]
    frames = []
    for number, limit in enumerate((WARM_UP_FRAMES, WARM_UP_FRAMES, None)):
        folder = Path(output) / str(number)
        folder.mkdir(parents=True)
        frames.append(contenders[name](Path(source), folder, limit))
        ends.append(time.time())
    result: dict[str, Any] = {
        "start_s": ends[1] - ends[0],
        "frame_ms": 1000 * (ends[3] - 2 * ends[2] + ends[1]) / (frames[2] - frames[1]),
        "peak_mb": peak_mb(),
    }
    print(json.dumps(result))


def peak_mb() -> float:
    """From Linux's own count: getrusage would start from the parent's peak."""
    return int(re.findall(r"VmHWM:\s*(\d+)", Path("/proc/self/status").read_text())[0]) / 1024
