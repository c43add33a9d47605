import ast
import subprocess
import sys

import numpy as np
import pytest

from tiepoint.api import CullSettings, TiepointError, cull, export, odometry, register
from tiepoint.io.images import write_image
from tiepoint.io.meshes import write_mesh
from tiepoint.io.tables import read_table, stack
from tiepoint.io.trajectories import read_trajectory
from tiepoint.lab.demo.scenes import write_warps
from tiepoint.slam.dense.results import TriangleMesh
from tiepoint.sources.factory import open_source


def ask_colmap(expression):
    """In a process of its own, as a COLMAP user would."""
    return ast.literal_eval(
        subprocess.check_output([sys.executable, "-c", f"import pycolmap\n{expression}"], text=True)
    )


def test_colmap_reads_the_poses_the_masks_and_the_static_keypoints(room, models, tmp_path):
    settings = CullSettings().changed(detector={"model": models["yolox"]})
    cull(room, tmp_path / "cull", frames="2:6", settings=settings)
    export(tmp_path / "cull", room, tmp_path / "colmap")
    name, centre, first, pixel = ask_colmap(
        f"image = pycolmap.Reconstruction({str(tmp_path / 'colmap/sparse')!r}).images[6]\n"
        "print([image.name, image.projection_center().tolist(), image.points2D[0].xy.tolist(),"
        " image.camera.img_from_cam([[0.0, 0, 1]])[0].tolist()])"
    )
    rows = read_table(tmp_path / "cull/keypoints.parquet", "keypoints")
    static = stack(rows, "x", "y")[(rows["frame"] == 5) & ~rows["dynamic"]]
    assert (tmp_path / "colmap/images" / name).is_file()
    assert (tmp_path / f"colmap/masks/{name}.png").is_file()
    assert centre == pytest.approx(read_trajectory(tmp_path / "cull/trajectory.txt").positions[-1], abs=1e-7)
    assert (first, pixel) == (pytest.approx(static[0] + 0.5, abs=1e-3), [320, 240])

    odometry(room, tmp_path / "cull", frames="0:3")
    assert export(tmp_path / "cull", room, tmp_path / "colmap")["scores"]["images"] == 3
    assert len(list((tmp_path / "colmap/images").iterdir())) == 3
    assert not list((tmp_path / "colmap").glob("masks/*"))


def test_a_distorted_cameras_keyframes_become_a_pinhole_model_with_points(samples, tmp_path):
    source = samples / "tum/rgbd_dataset_freiburg1_rpy"
    odometry(source, tmp_path / "run", frames=":30")
    images = export(tmp_path / "run", source, tmp_path / "colmap", keyframes=True)["scores"]["images"]
    model, points, track_length, error_px = ask_colmap(
        f"model = pycolmap.Reconstruction({str(tmp_path / 'colmap/sparse')!r})\n"
        "model.update_point_3d_errors()\n"
        "print([model.cameras[1].model.name, model.num_points3D(), model.compute_mean_track_length(),"
        " model.compute_mean_reprojection_error()])"
    )
    assert model == "PINHOLE"
    assert 2 < images < 20
    assert points > 50
    assert track_length >= 2
    assert error_px < 1


def test_colmap_reads_the_matches(tmp_path):
    write_warps(tmp_path, views=2)
    register(tmp_path / "img1.png", tmp_path / "img2.png", tmp_path / "pair", method="sift")
    export(tmp_path / "pair", tmp_path / "img1.png", tmp_path / "colmap", right=tmp_path / "img2.png")
    names, ends = ask_colmap(
        f"db = pycolmap.Database.open({str(tmp_path / 'colmap/database.db')!r})\n"
        "print([[image.name for image in db.read_all_images()],"
        " [db.read_keypoints(n + 1)[db.read_matches(1, 2)[:, n], :2].tolist() for n in (0, 1)]])"
    )
    ours = stack(read_table(tmp_path / "pair/matches.parquet", "matches"), "x0", "y0", "x1", "y1")
    assert all((tmp_path / "colmap/images" / name).is_file() for name in names)
    assert np.hstack(ends) == pytest.approx(ours + 0.5)


def test_a_result_that_is_not_there_is_called_missing(tmp_path):
    with pytest.raises(TiepointError, match="typo: no such folder"):
        export(tmp_path / "typo", tmp_path, tmp_path / "out")


def test_every_image_sees_landmarks_and_only_the_runs_own_footage_is_taken(room, tmp_path):
    frames = [frame.image for frame in open_source(room, frames=":8")]
    odometry(room, tmp_path / "run", frames=":8")
    for number, image in enumerate(frames):
        write_image(tmp_path / f"copy/{number}.jpg", image)
        write_image(tmp_path / f"other/{number}.png", image if number < 4 else image[:, ::-1])
    export(tmp_path / "run", tmp_path / "copy", tmp_path / "colmap")
    counts, error_px = ask_colmap(
        f"model = pycolmap.Reconstruction({str(tmp_path / 'colmap/sparse')!r})\n"
        "model.update_point_3d_errors()\n"
        "counts = [each.num_points3D for each in model.images.values()]\n"
        "print([counts, model.compute_mean_reprojection_error()])"
    )
    assert len(counts) == 8 and min(counts) > 30 and error_px < 1
    with pytest.raises(TiepointError, match=r"other: is not the footage that .* was run on: frame 4 differs"):
        export(tmp_path / "run", tmp_path / "other", tmp_path / "wrong")
    assert not (tmp_path / "wrong").exists()
    (tmp_path / "run/metrics.json").write_text('{"scores": {}}')  # As earlier releases wrote it.
    assert export(tmp_path / "run", room, tmp_path / "old")["scores"]["images"] == 8


def test_a_mesh_seeds_the_points(room, tmp_path):
    odometry(room, tmp_path / "run", frames=":3")
    with pytest.raises(TiepointError, match=r"has no mesh\.ply"):
        export(tmp_path / "run", room, tmp_path / "colmap", dense=True)
    corners = np.diag([1.0, 2, 3])
    blue = np.tile(np.uint8([200, 0, 0]), (3, 1))
    write_mesh(tmp_path / "run/mesh.ply", TriangleMesh(corners, np.eye(3), blue, np.array([[0, 1, 2]])))
    export(tmp_path / "run", room, tmp_path / "colmap", dense=True)
    seeds = ask_colmap(
        f"points = pycolmap.Reconstruction({str(tmp_path / 'colmap/sparse')!r}).points3D.values()\n"
        "print([[*each.xyz.tolist(), *each.color.tolist()] for each in points if not each.track.length()])"
    )
    assert sorted(seeds, reverse=True) == [[*corner, 0, 0, 200] for corner in corners.tolist()]
