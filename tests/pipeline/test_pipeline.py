"""The real dvc.yaml under real DVC, on a copy of the checkout with a very small profile."""

import json
import re
from pathlib import Path

import cv2
import pytest
from checkout import ROOT, Checkout
from ruamel.yaml import YAML

from tiepoint import api
from tiepoint.io.tables import read_table


@pytest.fixture(scope="module")
def checkout(tmp_path_factory, room, bird, street):
    checkout = Checkout.tiny(tmp_path_factory.mktemp("pipeline") / "checkout", room, bird, street)
    checkout.stages = checkout.repro()
    checkout.commit()
    return checkout


def test_every_job_reaches_the_report_and_a_second_repro_runs_nothing(checkout):
    page = (checkout.folder / "reports/tiny/index.html").read_text()
    pictures = re.findall(r'<img src="([^"]+)"', page)
    assert {picture.split("/")[1] for picture in pictures} >= {
        "cull",
        "stereo",
        "stitch",
        "odometry",
        "track",
    }
    assert all((checkout.folder / "reports/tiny" / picture).is_file() for picture in pictures)
    assert 'href="tiny/index.html"' in (checkout.folder / "reports/index.html").read_text()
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
        tmp_path,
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
    api.track(raw / "bird", tmp_path, box="20,150,80,56", frames="0:4")
    for ours, staged in {
        "keypoints.parquet": "cull/room/runs/default",
        "trajectory.txt": "cull/room/runs/default",
        "match/matches.parquet": "stereo/pair/runs/default/100",
        "panorama.mp4": "stitch/hall/runs/default",
        "vo/poses.txt": "odometry/drive/networks/deepca",
        "geometric/poses.txt": "odometry/drive/runs/default",
        "boxes.parquet": "track/bird/runs/default",
    }.items():
        assert (tmp_path / ours).read_bytes() == (data / staged / Path(ours).name).read_bytes(), ours


@pytest.mark.cluster
def test_a_forced_rerun_gives_identical_files(checkout):
    before = checkout.hashes()
    assert checkout.repro("--force") == checkout.stages
    assert checkout.hashes() == before


def test_metrics_plots_and_experiments_work(checkout):
    metrics = json.loads(checkout.run("dvc metrics show --json"))[""]["data"]
    assert metrics["reports/tiny/results/cull/room/metrics.json"]["data"]["detector"] == "detr"
    checkout.run("dvc plots show")
    assert "confidence" in (checkout.folder / "dvc_plots/index.html").read_text()
    checkout.run("dvc exp run -S track.meanshift.most_iterations=1")
    changes = json.loads(checkout.run("dvc metrics diff --json"))
    [experiment] = checkout.run("dvc exp list --sha-only").split()[-1:]
    kept = checkout.run(f"git ls-tree -r --name-only {experiment} data reports").splitlines()
    assert {Path(file).suffix for file in kept} <= {".json", ".csv", ".html"}
    assert list(changes) == ["reports/tiny/results/track/bird/metrics.json"]
    assert changes["reports/tiny/results/track/bird/metrics.json"]["meanshift.iterations"]["new"] == 3


def test_a_setting_reruns_only_its_own_stages(checkout):
    checkout.repro()
    checkout.edit("params.yaml", "inlier_px: 2.5", "inlier_px: 2.0")
    assert checkout.repro() == {"check", "cull@room", "cull_score@room", "report", "figures"}


def test_a_module_reruns_only_the_stages_that_use_it(checkout):
    checkout.repro()
    checkout.edit("tiepoint/features/surf.py", "HESSIAN_THRESHOLD = 100.0", "HESSIAN_THRESHOLD = 3000.0")
    assert checkout.repro() == {"track_extract@bird", "track@bird", "track_score@bird", "report", "figures"}


def test_a_frame_reruns_only_its_own_sequence(checkout):
    checkout.repro()
    frame = checkout.folder / "data/mine/bird/img/0003.jpg"
    cv2.imwrite(str(frame), cv2.imread(str(frame))[::-1])
    assert checkout.repro() == {
        "track_frames@bird",
        "track_extract@bird",
        "track@bird",
        "track_score@bird",
        "report",
        "figures",
    }


def test_surf_is_not_extracted_for_a_tracker_that_does_not_use_it(checkout):
    params = YAML().load(checkout.folder / "params.yaml")
    params["track"]["methods"] = ["default"]
    YAML().dump(params, checkout.folder / "params.yaml")
    checkout.repro("track_score")
    [table] = (checkout.folder / "data/tiny/track/bird/features").iterdir()
    assert not len(read_table(table, "features")["frame"])


def test_switching_profiles_and_back_keeps_edits_and_recomputes_nothing(checkout):
    checkout.repro()
    before = (checkout.folder / "params.yaml").read_text()
    (checkout.folder / "profiles").mkdir()
    other = YAML().load(before)
    other["profile"] = "other"
    YAML().dump(other, checkout.folder / "profiles/other.yaml")
    checkout.run("python -m tools.switch_profile other")
    assert checkout.repro("track_frames") == {"check", "track_frames@bird"}
    checkout.run("python -m tools.switch_profile tiny")
    assert (checkout.folder / "params.yaml").read_text() == before
    assert checkout.repro() == set()


def test_a_misspelled_setting_stops_the_pipeline(checkout):
    checkout.edit("params.yaml", "  ratio: 0.6", "  ratio: 0.6\n  ration: 0.7")
    assert "track.ration: unknown key" in checkout.run("dvc repro track", fails=True)
