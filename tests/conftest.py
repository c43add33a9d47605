import os
import signal
import subprocess
import sys
from pathlib import Path

import pytest

# Two test workers share two cores, and threads that wait on each other there are far slower than one.
if os.environ.get("PYTEST_XDIST_WORKER"):
    os.environ.update(OMP_NUM_THREADS="1", OPENBLAS_NUM_THREADS="1")

# A background job ignores Ctrl-C, and so would the commands that the tests interrupt.
signal.signal(signal.SIGINT, signal.default_int_handler)


@pytest.fixture(scope="session")
def samples():
    folder = os.environ.get("TIEPOINT_DATA")
    if folder and Path(folder).is_dir():
        return Path(folder).resolve()
    (pytest.fail if os.environ.get("CI") else pytest.skip)(
        "TIEPOINT_DATA does not name the folder of samples"
    )


@pytest.fixture(scope="session")
def models(samples):
    return {
        "ssd": str(next(samples.glob("models/ssd-*/*.onnx"))),
        "yolox": str(samples / "models/yolox-nano/yolox_nano.onnx"),
        "darknet": str(samples / "models/yolo-fastest"),
    }


@pytest.fixture(scope="session")
def room(tmp_path_factory):
    from tiepoint.lab.demo.scenes import write_room

    folder = tmp_path_factory.mktemp("rendered") / "room"
    write_room(folder, frames=12)
    return folder


@pytest.fixture(scope="session")
def bird(tmp_path_factory):
    from tiepoint.lab.demo.scenes import write_bird

    folder = tmp_path_factory.mktemp("rendered") / "bird"
    write_bird(folder, frames=12)
    return folder


@pytest.fixture(scope="session")
def street(tmp_path_factory):
    from tiepoint.lab.demo.scenes import write_street

    root = tmp_path_factory.mktemp("kitti")
    write_street(root, "00", frames=60, seed=0)
    return root / "sequences/00"


@pytest.fixture(scope="session")
def tiepoint():
    """Runs the command line as a user would."""

    def run(*arguments):
        command = [sys.executable, "-m", "tiepoint", *map(str, arguments)]
        return subprocess.run(command, capture_output=True, text=True)

    return run


@pytest.fixture
def half_on_the_cpu(tmp_path, monkeypatch):
    """Networks are traced in float16, as they are on a GPU, and into a cache of their own."""
    import torch

    from tiepoint.runtime import traced

    monkeypatch.setenv("TIEPOINT_CACHE", str(tmp_path / "cache"))
    half = torch.autocast("cpu", torch.float16, cache_enabled=False)
    monkeypatch.setattr(traced, "half_precision", lambda _: half)
