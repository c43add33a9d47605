"""Time and memory of the pipeline's streaming stages, with the default methods."""

import os
import sys
from dataclasses import replace
from pathlib import Path

from ruamel.yaml import YAML

from benchmarks.cases import BIRD, CROWD, KITTI_09, PAIR, WALKWAY
from benchmarks.inputs import SAMPLES
from benchmarks.measure import ROOT, Cost, measure

LENGTHS = {CROWD: 50, PAIR: 15, WALKWAY: 100, KITTI_09: 100, BIRD: 20}
STAGES = (
    *("cull_detect@long", "cull_extract@long", "cull@long-default"),
    *("stereo_detect@long", "stereo_extract@long", "stereo@long-default"),
    *("stitch_extract@long", "stitch@long-default", "odometry@long", "track@long-default"),
)


def measure_stages(scratch: Path, times: int) -> dict[str, Cost]:
    params = YAML(typ="safe").load(ROOT / "profiles/samples.yaml")
    folders = {given: replace(given, count=times * count).folder(scratch) for given, count in LENGTHS.items()}
    box = [int(value) for value in (folders[BIRD] / "box.txt").read_text().split(",")]
    sequences = {
        "cull": {"path": str(folders[CROWD])},
        "stereo": {"path": str(folders[PAIR])},
        "odometry": {"path": str(folders[KITTI_09])},
        "track": {"path": str(folders[BIRD]), "box": box},
    }
    for job, sequence in sequences.items():
        params[job]["sequences"] = {"long": sequence}
    params["stitch"]["scenes"] = {
        "long": {"path": str(folders[WALKWAY]), "inputs": ["left.mp4", "right.mp4"]}
    }
    params["stereo"]["features"]["count"] = [2000]
    del params["odometry"]["tests"]
    work = scratch / f"stages-{times}"
    (work / "data/samples").mkdir(parents=True)
    (work / "data/samples/raw").symlink_to(Path(os.environ[SAMPLES]).resolve())
    YAML(typ="safe").dump(params, work / "params.yaml")
    measure([sys.executable, "-m", "stages.plan"], work)
    return {
        stage.partition("@")[0]: measure([sys.executable, "-m", "stages", stage], work) for stage in STAGES
    }
