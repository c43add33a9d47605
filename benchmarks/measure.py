"""Run a command in a fresh process, and say what it cost."""

import shlex
import subprocess
import sys
import tempfile
from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

from benchmarks import USERS_ENVIRONMENT

ROOT = Path(__file__).parents[1]


class Cost(NamedTuple):
    wall_s: float
    cpu_s: float
    peak_mb: float


class RunFailedError(Exception):
    """Its message is the command, with its last line of output."""


def measure(command: Sequence[str], folder: Path = ROOT) -> Cost:
    with tempfile.NamedTemporaryFile("r", errors="replace") as log:
        done = subprocess.run(
            [sys.executable, ROOT / "benchmarks/timing.py", log.name, *command],
            cwd=folder,
            env=USERS_ENVIRONMENT | {"PYTHONPATH": str(ROOT)},
            stdout=subprocess.PIPE,
        )
        if done.returncode:
            raise RunFailedError(": ".join([shlex.join(command), *log.read().splitlines()[-1:]]))
    return Cost(*map(float, done.stdout.split()))
