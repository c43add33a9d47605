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
REPORT = "from benchmarks.timing import peak_mb; print(peak_mb())"
STAGES = (
    *("frames cull", "detect cull", "extract cull", "cull"),
    *("frames stereo", "detect stereo", "extract stereo", "stereo"),
    *(
        "stitch_register",
        "stitch_fuse",
        "frames odometry",
        "odometry",
        "frames track",
        "extract track",
        "track",
    ),
)


def measure_stages(samples: Path, scratch: Path, times: int) -> Iterator[tuple[str, float, float]]:
    """Each stage with the default method: its name, seconds and peak megabytes."""
    profile = ROOT / "profiles/samples.yaml"
    params = YAML(typ="safe").load(profile if profile.exists() else ROOT / "params.yaml")
    folder = {
        name: prepare(name, samples, scratch, times)
        for name in ("cull", "match", "walkway", "odometry", "track")
    }
    bird = folder["track"] / "mallard-fly"
    sequences = {
        "cull": {"path": str(folder["cull"]), "frames": f"0:{100 * times}"},
        "stereo": {"path": str(folder["match"])},
        "odometry": {"path": str(folder["odometry"]), "frames": f"0:{200 * times}"},
        "track": {"path": str(bird), "box": list(map(int, (bird / "start.txt").read_text().split()))},
    }
    for job, sequence in sequences.items():
        params[job] |= {"sequences": {"long": sequence}, "methods": ["default"]}
    params["stitch"] |= {
        "scenes": {"long": {"path": str(folder["walkway"]), "inputs": ["left.mp4", "right.mp4"]}}
    }
    params["stitch"]["methods"], params["stereo"]["features"]["count"] = ["default"], [2000]
    work = scratch / f"stages-{times}"
    (work / "data/samples").mkdir(parents=True)
    (work / "data/samples/raw").symlink_to(samples)
    YAML(typ="safe").dump(params, work / "params.yaml")
    for stage in STAGES:
        started, (module, *arguments) = time.time(), stage.split()
        script = f"import runpy; runpy.run_module('stages.{module}', run_name='__main__'); {REPORT}"
        command = [sys.executable, "-c", script, *arguments, "long"]
        peak = subprocess.check_output(command, cwd=work, env=os.environ | {"PYTHONPATH": str(ROOT)})
        yield stage, time.time() - started, float(peak)
