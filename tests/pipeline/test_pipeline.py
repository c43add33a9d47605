"""The real dvc.yaml under real DVC, on a copy of the checkout with a very small profile."""

import json
import re
from pathlib import Path

import cv2
import pytest
from checkout import ROOT, Checkout
from report_page import check_every_job_is_pictured

from tiepoint import api

# Leaves a list of the package's files that each stage imported, beside the checkout.
SPY = """
import atexit, json, sys
if sys.orig_argv[1:3] == ["-m", "stages"]:
    @atexit.register
    def write():
        files = [module.__file__ for name, module in sys.modules.items() if name.startswith("tiepoint.")]
        with open(f"../{sys.orig_argv[3]}.imports", "w") as file:
            json.dump(files, file)
"""


@pytest.fixture(scope="module")
def checkout(tmp_path_factory, room, bird, street):
    checkout = Checkout.tiny(tmp_path_factory.mktemp("pipeline") / "checkout", room, bird, street)
    (checkout.folder.parent / "sitecustomize.py").write_text(SPY)
    checkout.environment["PYTHONPATH"] = str(checkout.folder.parent)
    checkout.stages = checkout.repro()
    checkout.commit()
    return checkout


def test_every_job_reaches_the_report_and_a_comment_reruns_nothing(checkout):
    check_every_job_is_pictured(checkout.folder / "reports/tiny")
    assert 'href="tiny/index.html"' in (checkout.folder / "reports/index.html").read_text()
    with (checkout.folder / "tiepoint/core/errors.py").open("a") as file:
        file.write("# A comment in a file that every stage imports.\n")
    assert checkout.repro() == set()


def test_git_gets_metrics_and_plots_but_no_pictures_and_no_path_of_the_machine(checkout):
    tracked = checkout.run("git ls-files").splitlines()
    assert {Path(file).suffix for file in tracked if file.startswith(("reports", "data"))} == {
        ".json",
        ".csv",
    }
    checkout.run(f"git grep -F -e {checkout.folder.parent} -e {ROOT}/ -- dvc.lock reports", fails=True)


def test_the_commands_give_the_stages_answers(checkout, tmp_path):
    raw, data = checkout.folder / "data/mine", checkout.folder / "data/tiny"
    detector = {"model": str(data / "models/detr"), "size": 160}
    api.cull(raw / "room", tmp_path, frames="0:3", settings=api.CullSettings().changed(detector=detector))
    settings = api.StereoSettings().changed(detector=detector, features={"count": 100})
    api.match(
        *(raw / f"stereo/image_{n}/000000_10.png" for n in (2, 3)), tmp_path / "match", settings=settings
    )
    api.stitch(
        [raw / "hall/left.mp4", raw / "hall/right.mp4"],
        tmp_path / "stitch",
        settings=api.StitchSettings().changed(registration={"keypoints": 1000}),
    )
    api.odometry(
        raw / "my drive.mp4",
        tmp_path / "vo",
        method="paper",
        weights=data / "weights/odometry/street/deepca/weights.safetensors",
    )
    api.odometry(
        raw / "my drive.mp4", tmp_path / "geometric", camera="360,360,319.5,95.5", camera_height=1.65
    )
    api.track(raw / "bird", tmp_path / "track", box="20,150,80,56", frames="0:4", method="fast")
    for ours, staged in {
        "keypoints.parquet": "cull/room/runs/default",
        "trajectory.txt": "cull/room/runs/default",
        "match/matches.parquet": "stereo/pair/runs/default/100",
        "stitch/panorama.mp4": "stitch/hall/runs/default",
        "vo/poses.txt": "odometry/drive/networks/deepca",
        "geometric/poses.txt": "odometry/drive/runs/default",
        "track/boxes.parquet": "track/bird/runs/fast",
    }.items():
        assert (tmp_path / ours).read_bytes() == (data / staged / Path(ours).name).read_bytes(), ours


def test_a_networks_row_is_the_mean_of_trainings_that_differ(checkout):
    rows = json.loads((checkout.folder / "reports/tiny/results/odometry/drive/metrics.json").read_text())
    first, second = (rows[f"deepca/training {number}"]["ate_m"] for number in (1, 2))
    assert first != second
    assert rows["deepca"]["ate_m"] == pytest.approx((first + second) / 2, rel=1e-4)


def test_a_stage_imports_no_code_that_its_fingerprint_misses(checkout):
    carriers = {"lab/pipeline/orders.py", "lab/fingerprint.py", "core/errors.py"}
    for stage in checkout.stages:
        order = json.loads((checkout.folder / f"data/tiny/plan/{stage}.json").read_text())
        imported = json.loads((checkout.folder.parent / f"{stage}.imports").read_text())
        files = {Path(file).relative_to(checkout.folder).as_posix() for file in imported}
        missed = {file.removeprefix("tiepoint/") for file in files - set(order["fingerprint"])}
        assert {file for file in missed - carriers if not file.endswith("__init__.py")} == set(), stage


def test_an_experiment_reruns_one_method_and_shows_a_few_headline_metrics(checkout):
    metrics = json.loads(checkout.run("dvc metrics show --json"))[""]["data"]
    assert sum(len(own) for file in metrics.values() for own in file["data"].values()) < 20
    checkout.run("dvc plots show")
    assert "confidence" in (checkout.folder / "dvc_plots/index.html").read_text()
    ran = checkout.ran(checkout.run("dvc exp run -S track.ratio=0.01 track_score"))
    assert ran == {"track@bird-paper", "track_score@bird"}
    changes = json.loads(checkout.run("dvc metrics diff --json"))
    assert {file: list(own) for file, own in changes.items()} == {
        "reports/tiny/results/track/bird/headline.json": ["success_auc.paper"]
    }
    about = json.loads((checkout.folder / "reports/tiny/results/track/bird/about.json").read_text())
    assert about["about"]["settings"]["ratio"] == 0.01
    [experiment] = checkout.run("dvc exp list --sha-only").split()[-1:]
    kept = checkout.run(f"git ls-tree -r --name-only {experiment} data reports").splitlines()
    assert {Path(file).suffix for file in kept} <= {".json", ".csv", ".html"}


def test_one_job_reruns_for_its_frame_and_gets_a_report_of_its_own(checkout, monkeypatch):
    monkeypatch.setitem(checkout.environment, "TIEPOINT_JOBS", "track")
    checkout.edit("params.yaml", "nearest_share: 0.3", "nearest_share: 0.25")
    frame = checkout.folder / "data/mine/bird/img/0003.jpg"
    cv2.imwrite(str(frame), cv2.imread(str(frame))[::-1])
    assert checkout.ran(checkout.run("python -m tools.repro repro")) == {
        "track_source@bird",
        *(f"track@bird-{method}" for method in ("fast", "paper", "meanshift")),
        "track_score@bird",
        "report",
        "figures",
    }
    assert re.findall("<h3>(.*)</h3>", (checkout.folder / "reports/tiny/index.html").read_text()) == [
        "track/bird"
    ]


def test_figures_follow_the_drawing_code_and_name_stale_results(checkout, monkeypatch):
    monkeypatch.setitem(checkout.environment, "TIEPOINT_JOBS", "track")
    checkout.edit("tiepoint/viz/charts.py", "linewidth=1.4", "linewidth=2")
    checkout.edit("params.yaml", "ratio: 0.01", "ratio: 0.5")
    output = checkout.run("python -m tools.repro figures")
    assert checkout.ran(output) == {"track_score@bird", "report", "figures"}
    assert re.search("Stale results: .*track@bird-paper", output)
