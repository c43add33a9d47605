"""The paper profile from its downloads to its report, with tiny archives and a few training steps."""

import json

import cv2
import numpy as np
import pytest
from archive_server import archive_server, tarred, zipped
from checkout import ROOT, Checkout
from ruamel.yaml import YAML
from test_detectors import ONE_CELL_YOLO

from tiepoint.io.boxes import read_boxes
from tiepoint.io.images import read_image, write_image
from tiepoint.lab.demo.render import photo
from tiepoint.lab.demo.scenes import write_motorcycle, write_warps
from tiepoint.lab.training.descriptor.patch_run import write_patches
from tiepoint.lab.training.descriptor.settings import PatchSetSettings

KITTI_PAIR = b"P_rect_02: 995 0 311 0 0 995 255 0 0 0 1 0\nP_rect_03: 995 0 342 -192 0 995 255 0 0 0 1 0\n"
pytestmark = pytest.mark.cluster
KEPT = {
    "walking_xyz",
    "crowd",
    "kitti",
    "kitti-stereo",
    "notredame",
    "liberty",
    "kitti-00",
    "kitti-04",
    "kitti-09",
}
KEPT |= {"blackswan", "Bird1", "yolov3", "graf"}

DRIVES = ("00", "04", "09")


def files_of(folder, prefix, pattern="*"):
    return {
        f"{prefix}/{f.relative_to(folder)}": f.read_bytes()
        for f in sorted(folder.rglob(pattern))
        if f.is_file()
    }


def archives(scratch, room, bird, street):
    """In each data set's own layout."""
    write_motorcycle(scratch / "stereo")
    write_warps(scratch / "warps", views=2)
    graf = {
        f"img{n}.ppm": cv2.imencode(".ppm", read_image(scratch / f"warps/img{n}.png"))[1].tobytes()
        for n in (1, 2)
    }
    for name, image in (("notredame", "camera"), ("liberty", "gravel")):
        write_image(scratch / f"{name}-photos/0.png", photo(image))
        write_patches(
            scratch / f"{name}-photos", scratch / name, PatchSetSettings(views=1, keypoints=200, pairs=200)
        )
    for number, (x, y, w, h) in enumerate(read_boxes(bird / "groundtruth_rect.txt").astype(int)):
        mask = np.zeros((427, 640, 3), np.uint8)
        mask[y : y + h, x : x + w, 2] = 128
        write_image(scratch / f"masks/{number + 1:04}.png", mask)
    drives = {}
    for name in DRIVES:
        drives |= files_of(street, f"dataset/sequences/{name}", "00000[0-2].png")
        drives[f"dataset/sequences/{name}/times.txt"] = (street / "times.txt").read_bytes()
    yolo = np.append([0, 0, 0, 0, 9, 9, *[-9] * 79], np.zeros(85 * 3)).astype("<f4")
    walking = "rgbd_dataset_freiburg3_walking_xyz"
    return {
        f"{walking}.tgz": tarred(files_of(room, walking)),
        "rgbd_bonn_crowd.zip": zipped(files_of(room, "rgbd_bonn_crowd")),
        "data_scene_flow.zip": zipped(
            files_of(scratch / "stereo", "training") | files_of(scratch / "stereo", "testing")
        ),
        "data_scene_flow_calib.zip": zipped({"training/calib_cam_to_cam/000000.txt": KITTI_PAIR}),
        "notredame.zip": zipped(files_of(scratch / "notredame", "notredame")),
        "liberty.zip": zipped(files_of(scratch / "liberty", "liberty")),
        "data_odometry_color.zip": zipped(drives),
        "data_odometry_calib.zip": zipped(
            {f"dataset/sequences/{n}/calib.txt": (street / "calib.txt").read_bytes() for n in DRIVES}
        ),
        "data_odometry_poses.zip": zipped(
            {f"dataset/poses/{n}.txt": (street.parents[1] / "poses/00.txt").read_bytes() for n in DRIVES}
        ),
        "DAVIS-2017-trainval-480p.zip": zipped(
            files_of(bird / "img", "DAVIS/JPEGImages/480p/blackswan")
            | files_of(scratch / "masks", "DAVIS/Annotations/480p/blackswan")
        ),
        "graf.tar.gz": tarred(graf | {"H1to2p": (scratch / "warps/H1to2p").read_bytes()}),
        "Bird1.zip": zipped(files_of(bird, "Bird1")),
        "yolov3.cfg": ONE_CELL_YOLO.replace("filters=8", "filters=85")
        .replace("classes=3", "classes=80")
        .encode(),
        "yolov3.weights": np.array([0, 2, 0, 0, 0], "<i4").tobytes() + yolo.tobytes(),
    }


def few_steps(path):
    """One sequence of each data set. The networks keep their full size."""
    params = YAML().load(path)
    lists = [
        params["downloads"],
        params["odometry"]["clips"],
        params["odometry"]["tests"],
    ]
    for listed in lists + [params[job]["sequences"] for job in ("cull", "stereo", "odometry", "track")]:
        for name in set(listed) - KEPT:
            del listed[name]
    params["cull"]["detector"] = dict(params["stereo"]["detector"])  # No stand-in has SSD300's checksum.
    params["stitch"]["descriptor"].update(train_pairs=40, test_pairs=10, iterations=2, batch=4)
    params["stitch"]["scenes"]["hall"]["frames"] = "0:1"
    params["stitch"].update(registration={"keypoints": 300}, methods=["default", "paper"])
    params["stitch"]["scenes"]["hall"]["methods"] = ["paper"]
    params["cull"]["methods"] = params["stereo"]["methods"] = params["track"]["methods"] = ["paper"]
    params["odometry"]["variants"] = ["deepca-cons"]
    params["stitch"]["patches"]["free"].update(views=1, keypoints=20, path="data/paper/rendered/photos/train")
    params["stitch"]["hardnets"].pop("free")
    params["stitch"]["hardnets"]["brown"].update(iterations=2, batch=4)
    params["odometry"]["clips"]["kitti-09"]["use"] = "validate"
    del params["odometry"]["networks"]["seven-scenes"]
    del params["odometry"]["pretraining"]  # Too slow at this size; the tiny profile runs it.
    params["odometry"]["networks"]["kitti"]["training"].update(
        window=1, epochs=1, batch=1, learning_rate=1e-5
    )
    YAML().dump(params, path)


@pytest.fixture(scope="module")
def paper(tmp_path_factory, room, bird, street):
    profile = next(file for file in (ROOT / "profiles/paper.yaml", ROOT / "params.yaml") if file.exists())
    checkout = Checkout.of_the_code(tmp_path_factory.mktemp("paper") / "checkout", profile)
    few_steps(checkout.folder / "params.yaml")
    with archive_server() as server:
        server.files = archives(tmp_path_factory.mktemp("archives"), room, bird, street)
        (checkout.folder / "mirrors.yaml").write_text(json.dumps(server.mirrors))
        yield checkout, server


def test_one_paper_fetches_only_what_it_needs_and_gets_its_report(paper):
    checkout, server = paper
    assert "Traceback" not in checkout.run("python -m flows run --jobs track")
    assert {path.rpartition("/")[2] for path in server.requests} == {
        "Bird1.zip",
        "DAVIS-2017-trainval-480p.zip",
    }
    assert (checkout.folder / "reports/paper/figures/track-all-curves.pdf").exists()
    assert not (checkout.folder / "data/paper/rendered").exists()


def test_a_failed_stage_fails_the_flow_and_blocks_only_its_descendants(paper):
    checkout, server = paper
    bonn = server.files.pop("rgbd_bonn_crowd.zip")
    output = checkout.run("python -m flows run", fails=True)
    server.files["rgbd_bonn_crowd.zip"] = bonn
    assert "tiepoint: 8 blocked, 1 failed" in output
    assert "can stand in" in output.partition("tiepoint: 8 blocked")[2]
    assert sum("bonn" in path for path in server.requests) == 1, "a lasting fault is not retried"
    changed = json.loads(checkout.run("dvc status --json"))
    assert all("@crowd" in name or name in ("plan", "report", "figures") for name in changed)


def test_a_passing_fault_is_retried_and_the_run_reaches_its_report(paper):
    checkout, server = paper
    checkout.edit("tiepoint/lab/downloads/fetch.py", "(1.0, 2.0, 5.0, 15.0, 30.0)", "()")
    server.requests.clear()
    server.busy_for = 2  # Its HEAD, and then its GET.
    assert "Retry 1/1" in checkout.run("python -m flows run")
    assert {path.rpartition("/")[2] for path in server.requests} == {"rgbd_bonn_crowd.zip"}
    page = (checkout.folder / "reports/paper/index.html").read_text()
    for study in (
        "cull/crowd",
        "register/oxford",
        "stitch/hall",
        "stereo/kitti",
        "odometry/kitti-04",
        "track/blackswan",
    ):
        assert f"<h3>{study}</h3>" in page
    assert "Over 94% of moving keypoints" in page
    assert checkout.repro() == set()


def test_a_forced_rerun_neither_deletes_nor_fetches(paper):
    checkout, server = paper
    note = checkout.folder / "data/paper/raw/otb/Bird1/note.txt"
    note.write_text("mine")
    server.requests.clear()
    assert checkout.repro("--force download@Bird1") == {"download@Bird1"}
    assert (note.read_text(), server.requests) == ("mine", [])
