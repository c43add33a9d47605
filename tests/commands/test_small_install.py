"""The install with no torch, made as the manual says."""

import json
import os
import re
import shutil
import subprocess
import sys
import tomllib
from importlib.metadata import packages_distributions
from pathlib import Path

import pytest

from tiepoint.core.errors import FULL_INSTALL_ONLY
from tiepoint.lab.demo import scenes
from tiepoint.lab.demo.site import demo_site

ROOT = Path(__file__).parents[2]


def test_it_has_every_dependency_but_those_whose_absence_is_explained():
    full = tomllib.loads((ROOT / "pyproject.toml").read_text())["project"]["dependencies"]
    providers = packages_distributions()
    lacking = {providers[module][0].lower().replace("_", "-") for module in FULL_INSTALL_ONLY}
    wanted = [line for line in full if re.split("[<>=]", line)[0] not in lacking]
    assert (ROOT / "requirements-small.txt").read_text().splitlines()[1:] == wanted


@pytest.fixture(scope="module")
def small(tmp_path_factory, samples):
    source, venv, work = (tmp_path_factory.mktemp(name) for name in ("source", "venv", "work"))
    shutil.copytree(ROOT / "tiepoint", source / "tiepoint", ignore=shutil.ignore_patterns("__pycache__"))
    for file in ("pyproject.toml", "README.md"):
        shutil.copy(ROOT / file, source)
    subprocess.run([sys.executable, "-m", "venv", venv], check=True)
    pip = [venv / "bin/pip", "install", "--quiet", "--no-compile"]
    subprocess.run([*pip, "-r", ROOT / "requirements-small.txt", "-c", ROOT / "requirements.txt"], check=True)
    subprocess.run([*pip, "--no-deps", source], check=True)
    scenes.write_room(work / "room", frames=12)
    scenes.write_bird(work / "bird")
    scenes.write_motorcycle(work / "pair")
    demo_site(work / "site", seconds=2)
    shutil.copy(samples / "models/yolox-nano/yolox_nano.onnx", work / "yolo.onnx")
    (work / "samples").symlink_to(samples)

    def run(arguments):
        environment = os.environ | {"TIEPOINT_CACHE": str(work / "cache")}
        command = [venv / "bin/tiepoint", *arguments.split()]
        return subprocess.run(command, cwd=work, env=environment, capture_output=True, text=True)

    yield run
    shutil.rmtree(venv)


@pytest.mark.cluster
@pytest.mark.parametrize(
    "arguments",
    [
        "odometry room --dense",
        "cull room --detector yolo.onnx",
        "match pair/image_2 pair/image_3 --dense --detector yolo.onnx",
        "stitch samples/panorama/weir --leave-out",
        "register samples/oxford/graf/img1.jpg samples/oxford/graf/img6.jpg",
        "track bird/img --box 20,150,80,56 --method fast",
        "track site/west.mp4 --find person --method fast --detector yolo.onnx",
        "watch site/site.yaml --detector yolo.onnx",
    ],
)
def test_what_needs_no_torch_runs(small, arguments, tmp_path):
    done = small(f"{arguments} -o {tmp_path}")
    assert done.returncode == 0, done.stderr
    assert json.loads((tmp_path / "metrics.json").read_text())["scores"]


@pytest.mark.cluster
@pytest.mark.parametrize(
    "arguments",
    [
        "cull room",
        "track bird/img --box 20,150,80,56",
        "cull room --method paper --detector yolo.onnx",
        "demo",
    ],
)
def test_what_needs_more_says_how_to_get_it(small, arguments, tmp_path):
    done = small(f"{arguments} -o {tmp_path}")
    assert done.returncode == 1
    assert re.fullmatch(r"tiepoint: .* needs \w+, which is not installed; pip install .*\n", done.stderr)
