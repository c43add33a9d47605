import subprocess
import sys
from pathlib import Path

import pytest


@pytest.mark.cluster
def test_the_gpu_checks_own_code_runs_on_the_cpu():
    command = [sys.executable, "-m", "benchmarks.gpu", "--device", "cpu", "--rounds", "1", "--no-commands"]
    lines = subprocess.check_output(command, cwd=Path(__file__).parents[2], text=True).splitlines()
    assert len(lines) == 2 + 8
