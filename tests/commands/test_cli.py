import json
import subprocess
import sys

import numpy as np
import pytest

from tiepoint.io.images import write_image
from tiepoint.lab.demo.render import photo


@pytest.fixture(scope="module")
def files(tmp_path_factory, room, bird, street):
    folder = tmp_path_factory.mktemp("inputs")
    for name in ("cat", "coins"):
        write_image(folder / f"{name}.jpg", photo(name))
    write_image(folder / "small.png", np.zeros((9, 9, 3), np.uint8))
    (folder / "cut.jpg").write_bytes((folder / "cat.jpg").read_bytes()[:9000])
    (folder / "fake.mp4").write_text("not a video")
    (folder / "empty").mkdir()
    (folder / "uncalibrated").mkdir()
    for name in ("rgb", "depth", "rgb.txt", "depth.txt"):
        (folder / "uncalibrated" / name).symlink_to(room / name)
    return {"f": folder, "room": room, "bird": bird, "street": street}


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        ("cull {f}/nowhere", "nowhere: no such file or folder"),
        ("cull {bird} --method paper", "has no registered depth"),
        ("cull {f}/uncalibrated", "intrinsics are unknown"),
        ("cull {room} --method gmm", "choose from default, paper, box, none"),
        ("cull {room} --detector {f}/cat.jpg", "cat.jpg: not a detector"),
        ("cull {room} --keypionts 9", "No such option: --keypionts (Possible options: --keypoints"),
        ("cull {room} --detector nobody/no-such-model", "not downloaded yet"),
        ("cull {room} --keypoints 0", "features.count"),
        ("match {f}/cat.jpg {f}/small.png", "small.png: is 9x9"),
        ("match {f}/cat.jpg {f}/cut.jpg", "cut.jpg: not an image, or cut short"),
        ("register {f}/cat.jpg {f}/coins.jpg --method sift", "too few matches"),
        ("register {f}/cat.jpg {f}/coins.jpg --method paper", "needs --weights: `tiepoint demo` trains"),
        ("stitch {f}/cat.jpg {f}/fake.mp4 --method sift", "photos and videos cannot be stitched together"),
        ("odometry {street} --method paper", "needs --weights"),
        ("odometry {street} --method paper --weights {f}/cat.jpg", "cat.jpg: not a safetensors file"),
        ("odometry {street} --camera-height 165", "give it in metres"),
        ("calibrate {bird}/img {bird}/img", "--square must give"),
        ("track {bird} --find bird --detector {f}/none.onnx", "none.onnx: no such file"),
        ("track {f}/empty --box 1,1,5,5", "empty: holds no images"),
        ("track {f}/fake.mp4 --box 1,1,5,5", "fake.mp4: not a video"),
        ("track {bird} --box 900,10,50,50", "outside the 640x427 image"),
        ("track {bird} --box 1,2,3", "expected four numbers"),
        ("track {bird} --box 1,1,9,9 --frames 50:60", "has no frame 50"),
        ("evaluate {f}/none.txt {room}/groundtruth.txt", "none.txt: No such file"),
    ],
)
def test_bad_input_gets_one_line_and_no_output(tiepoint, files, tmp_path, monkeypatch, arguments, cause):
    monkeypatch.setenv("HF_HUB_OFFLINE", "1")
    done = tiepoint(*(word.format(**files) for word in arguments.split()), "-o", tmp_path / "out")
    [line] = done.stderr.splitlines()
    assert cause in line
    assert done.returncode == 1
    assert not (tmp_path / "out").exists()


def test_flags_reach_the_job_and_its_metrics(tiepoint, files, models, tmp_path):
    flags = "--camera 525,525,319.5,239.5 --depth-scale 5000 --keypoints 300"
    flags += " --frames 1:4 --method box --device cpu"
    done = tiepoint(
        "cull", files["f"] / "uncalibrated", "--detector", models["yolox"], *flags.split(), "-o", tmp_path
    )
    metrics = json.loads((tmp_path / "metrics.json").read_text())
    assert (done.returncode, done.stderr) == (0, "")
    assert (metrics["method"], metrics["detector"], metrics["scores"]["frames"]) == ("box", "yolox_nano", 3)
    assert (metrics["settings"]["features"]["count"], metrics["camera"]["cx"]) == (300, 319.5)


def test_a_job_without_a_network_does_not_import_torch(bird, tmp_path):
    script = (
        "import sys, tiepoint.commands.cli.main, tiepoint.api as api;"
        "api.track(sys.argv[1], sys.argv[2], box=(20, 150, 80, 56), method='fast', frames='0:2');"
        "print(sorted({'torch', 'dvc', 'transformers'} & set(sys.modules)))"
    )
    assert subprocess.check_output([sys.executable, "-c", script, bird, tmp_path], text=True).strip() == "[]"


def test_a_second_run_of_the_fast_tracker_imports_no_network_library_and_no_plotting(bird, tmp_path):
    arguments = ["track", bird, "--method", "fast", "--box", "60,60,90,90", "--frames", ":3", "-o", tmp_path]
    command = [sys.executable, "-X", "importtime", "-m", "tiepoint", *arguments]
    *_, second = (subprocess.run(command, capture_output=True, text=True, check=True) for _ in range(2))
    modules = {line.rpartition("|")[2].strip() for line in second.stderr.splitlines()}
    assert "tiepoint.tracking.tracker" in modules
    assert not modules & {"torch", "onnxruntime", "matplotlib"}
