"""Time and memory of the streaming stages, on a sample and on the same at ten times its length."""

import os
import subprocess
import sys
import time
from collections.abc import Iterator
from pathlib import Path

from ruamel.yaml import YAML

from benchmarks.sources import prepare

ROOT = Path(__file__).parents[1]
RUN = (
    "import runpy; runpy.run_module('stages', run_name='__main__');"
    " from benchmarks.timing import peak_mb; print(peak_mb())"
)
STAGES = (
    *("cull_detect@long", "cull_extract@long", "cull@long-default"),
    *("stereo_detect@long", "stereo_extract@long", "stereo@long-default"),
    *("stitch@long-default", "odometry@long", "track@long-default"),
)


def measure_stages(samples: Path, scratch: Path, times: int) -> Iterator[tuple[str, float, float]]:
    """Each stage with the default method: its name, seconds and peak megabytes."""
    profile = ROOT / "profiles/samples.yaml"
    params = YAML(typ="safe").load(profile if profile.exists() else ROOT / "params.yaml")
    names = ("cull", "match", "walkway", "odometry", "track")
    folder = {name: prepare(name, samples, scratch, times) for name in names}
    bird = folder["track"] / "mallard-fly"
    sequences = {
        "cull": {"path": str(folder["cull"]), "frames": f"0:{100 * times}"},
        "stereo": {"path": str(folder["match"])},
        "odometry": {"path": str(folder["odometry"]), "frames": f"0:{200 * times}"},
        "track": {"path": str(bird), "box": list(map(int, (bird / "start.txt").read_text().split()))},
    }
    for job, sequence in sequences.items():
        params[job]["sequences"] = {"long": sequence}
    params["stitch"]["scenes"] = {
        "long": {"path": str(folder["walkway"]), "inputs": ["left.mp4", "right.mp4"]}
    }
    params["stereo"]["features"]["count"] = [2000]
    del params["odometry"]["tests"]
    work = scratch / f"stages-{times}"
    (work / "data/samples").mkdir(parents=True)
    (work / "data/samples/raw").symlink_to(samples)
    YAML(typ="safe").dump(params, work / "params.yaml")
    environment = os.environ | {"PYTHONPATH": str(ROOT)}
    subprocess.run([sys.executable, "-m", "stages.plan"], cwd=work, env=environment, check=True)
    for stage in STAGES:
        started = time.time()
        peak = subprocess.check_output([sys.executable, "-c", RUN, stage], cwd=work, env=environment)
        yield stage.partition("@")[0], time.time() - started, float(peak)
