"""Recordings for Rerun's viewer, read back with Rerun's own reader."""

import sys

import cv2
import numpy as np
import pytest
from camera_server import PASSWORD, camera_server
from rerun.chunk import RrdReader

from tiepoint.api import CullSettings, TiepointError, cull, match, stitch, track
from tiepoint.commands.runner import running
from tiepoint.core.camera import Camera
from tiepoint.core.detections import Detections
from tiepoint.io.images import write_image
from tiepoint.io.meshes import write_mesh
from tiepoint.io.tables import read_table
from tiepoint.io.trajectories import read_trajectory
from tiepoint.lab.demo.render import photo
from tiepoint.slam.dense.results import TriangleMesh

CAT = photo("cat")[:240]


def recorded(file, entity, component):
    """By frame, the value that the viewer shows: the last one logged. A static one is under None."""
    rows = []
    for chunk in RrdReader(file).stream():
        if chunk.entity_path == f"/{entity}":
            rows += [row for row in chunk.to_record_batch().to_pylist() if row.get(component) is not None]
    rows.sort(key=lambda row: row["rerun.controls.RowId"])
    return {row.get("frame"): row[component] for row in rows}


def picture(file, entity, frame):
    [blob] = recorded(file, entity, "EncodedImage:blob")[frame]
    return cv2.imdecode(np.frombuffer(bytes(blob), np.uint8), cv2.IMREAD_COLOR)


def pan(folder):
    for number in range(4):
        write_image(folder / f"{number}.png", CAT[:, 4 * number :][:, :320])
    return folder


def test_culling_records_the_final_poses_the_lens_the_masks_and_the_map(room, models, tmp_path):
    file = tmp_path / "run.rrd"
    settings = CullSettings().changed(detector={"model": models["yolox"]})
    cull(room, tmp_path / "out", frames="2:6", settings=settings, rerun=file)
    positions = read_trajectory(tmp_path / "out/trajectory.txt").positions
    shown = recorded(file, "world/camera", "Transform3D:translation")
    assert np.vstack([shown[frame] for frame in range(2, 6)]) == pytest.approx(positions, abs=1e-6)
    assert recorded(file, "world/path", "LineStrips3D:strips")[None][0] == pytest.approx(positions, abs=1e-6)
    [lens] = recorded(file, "world/camera/image", "Pinhole:image_from_camera")[None]
    assert np.reshape(lens, (3, 3)).T.tolist() == [[525, 0, 320], [0, 525, 240], [0, 0, 1]]
    [mask] = recorded(file, "world/camera/image/moving", "SegmentationImage:buffer")[5]
    usable = cv2.imread(str(max((tmp_path / "out/masks").iterdir())), 0)
    assert np.array_equal(np.reshape(mask, usable.shape) == 0, usable > 0)
    assert len(recorded(file, "world/map", "Points3D:positions")[None]) > 100


def test_tracking_records_each_frame_with_its_final_box(tmp_path):
    file = tmp_path / "out/run.rrd"
    for _ in range(2):
        track(pan(tmp_path / "a"), tmp_path / "out", box="140,80,60,60", method="fast", rerun=file)
    rows = read_table(tmp_path / "out/boxes.parquet", "boxes")
    [centre] = recorded(file, "camera/tracks", "Boxes2D:centers")[3]
    assert centre == pytest.approx(
        [rows["x"][3] + rows["w"][3] / 2, rows["y"][3] + rows["h"][3] / 2], abs=1e-3
    )
    assert centre == pytest.approx([158, 110], abs=2)
    assert cv2.PSNR(picture(file, "camera", 3), np.ascontiguousarray(CAT[:, 12:332])) > 30


def test_matching_records_both_views_and_the_objects_places(tmp_path):
    for side, start in ("left", 0), ("right", 10):
        write_image(tmp_path / f"{side}.png", CAT[:, start:][:, :320])
    lens = {"fx": 300, "fy": 300, "cx": 160, "cy": 120}
    camera = Camera(**lens, right=Camera(**lens, translation_m=(-0.1, 0, 0)))
    cat = Detections(np.array([[120.0, 80, 200, 160]]), np.array([0.9]), ["cat"])
    options = {"camera": camera, "detector": lambda images: [cat] * len(images)}
    match(
        tmp_path / "left.png", tmp_path / "right.png", tmp_path / "out", rerun=tmp_path / "a.rrd", **options
    )
    assert recorded(tmp_path / "a.rrd", "world/objects", "Points3D:positions")[0][0] == pytest.approx(
        [0, 0, 3], abs=0.05
    )
    assert recorded(tmp_path / "a.rrd", "right/objects", "Boxes2D:labels")[0] == ["cat 3.0 m"]


def test_stitching_records_the_panorama(tmp_path):
    paths = [tmp_path / "a.png", tmp_path / "b.png"]
    for path, start in zip(paths, (0, 120), strict=True):
        write_image(path, CAT[:, start:][:, :320])
    stitch(paths, tmp_path / "out", rerun=tmp_path / "a.rrd")
    assert (
        cv2.PSNR(picture(tmp_path / "a.rrd", "panorama", 0), cv2.imread(str(tmp_path / "out/panorama.png")))
        > 30
    )


def test_a_runs_mesh_is_recorded_with_its_colours(tmp_path):
    red = np.tile(np.uint8([0, 0, 200]), (3, 1))
    with running(tmp_path / "out", "fuse", [], ["mesh.ply"], rerun=tmp_path / "a.rrd") as run:
        run.rerun.at(0, 0.0)
        write_mesh(
            run.folder / "mesh.ply", TriangleMesh(2 * np.eye(3), np.eye(3), red, np.array([[0, 1, 2]]))
        )
    assert recorded(tmp_path / "a.rrd", "world/mesh", "Mesh3D:vertex_positions")[None][1] == [0, 2, 0]
    assert recorded(tmp_path / "a.rrd", "world/mesh", "Mesh3D:vertex_colors")[None] == [0xC80000FF] * 3


def test_a_live_runs_file_is_never_replaced(tmp_path):
    options = {"box": "140,80,60,60", "method": "fast", "frames": ":3", "rerun": tmp_path / "a.rrd"}
    with camera_server("http", CAT[:, :320]) as camera:
        track(camera.address, tmp_path / "out", **options)
        with pytest.raises(TiepointError, match="is a live run's"):
            track(camera.address, tmp_path / "out", **options)
    assert recorded(tmp_path / "a.rrd", "camera/tracks", "Boxes2D:labels")[2] == ["target 1"]
    assert PASSWORD.encode() not in (tmp_path / "a.rrd").read_bytes()


@pytest.mark.parametrize(
    ("name", "cause"), [("notes.txt", "ends in .rrd"), ("mine.rrd", "not tiepoint's"), ("", "pip")]
)
def test_a_file_that_cannot_be_recorded_is_refused_before_the_work(tmp_path, monkeypatch, name, cause):
    file = tmp_path / (name or "a.rrd")
    file.write_text("mine")
    if not name:
        monkeypatch.setitem(sys.modules, "rerun", None)
    with pytest.raises(TiepointError, match=cause):
        track(pan(tmp_path / "a"), tmp_path / "out", box="140,80,60,60", method="fast", rerun=file)
    assert (file.read_text(), (tmp_path / "out").exists()) == ("mine", False)
