"""Seeded random cases of the readers, the tables and the geometry."""

import cv2
import numpy as np
import pyarrow as pa
import pytest

from tiepoint.core.camera import Camera
from tiepoint.core.errors import TiepointError
from tiepoint.core.poses import Trajectory, fit_similarity, from_vector, relative, to_vector, transform
from tiepoint.geometry.two_view import triangulate
from tiepoint.io import tables
from tiepoint.io.text import read_numbers
from tiepoint.io.trajectories import read_trajectory, write_kitti, write_tum
from tiepoint.stitching.rig.rig import Mesh, Rig, RigView

pytestmark = pytest.mark.parametrize("random", [np.random.default_rng(seed) for seed in range(8)])


def poses(random, count=6):
    return from_vector(random.uniform(-1, 1, (count, 6)) * [50, 50, 50, 1.7, 1.7, 1.7])


def test_numbers_read_the_same_however_they_were_saved(random, tmp_path):
    numbers = random.normal(0, 10.0 ** random.integers(-3, 6), (random.integers(1, 9), 4))
    mark, end = random.choice([" ", "  ", ",", ", ", "\t", ";"]), random.choice(["\n", "\r\n", " \n", "\n\n"])
    head = random.choice(["", "\ufeff"]) + random.choice(
        ["", "# boxes\n", "My boxes\n", mark.join("xywh") + "\n"]
    )
    (tmp_path / "n.txt").write_bytes(
        (head + end.join(mark.join(map(repr, row)) for row in numbers.tolist())).encode()
    )
    assert (read_numbers(tmp_path / "n.txt", [4]) == numbers).all()


def test_a_damaged_trajectory_is_read_or_refused_but_never_crashes(random, tmp_path):
    write_tum(tmp_path / "t.txt", Trajectory(poses(random), times=np.arange(6.0)))
    content = np.fromfile(tmp_path / "t.txt", np.uint8)
    for _ in range(40):
        damaged = content[: random.integers(1, len(content))].copy()
        damaged[random.integers(len(damaged), size=2)] = random.integers(256, size=2)
        damaged.tofile(tmp_path / "t.txt")
        try:
            assert np.isfinite(read_trajectory(tmp_path / "t.txt").world_from_camera).all()
        except TiepointError as error:
            assert "t.txt" in str(error)


@pytest.mark.parametrize("write", [write_tum, write_kitti])
def test_trajectories_survive_their_files(random, tmp_path, write):
    trajectory = Trajectory(poses(random), times=1.7e9 + np.arange(6) / 30)
    write(tmp_path / "t.txt", trajectory)
    assert read_trajectory(tmp_path / "t.txt").world_from_camera == pytest.approx(
        trajectory.world_from_camera, abs=1e-7
    )


def test_every_kind_of_table_survives_its_file(random, tmp_path):
    def values(kind, count):
        if pa.types.is_fixed_size_list(kind):
            return random.normal(size=(count, kind.list_size))
        if kind in (pa.string(), pa.binary()):
            return np.array(
                [f"ü,{n}\0" if kind == pa.string() else random.bytes(n) + b"\0" for n in range(count)], object
            )
        return random.uniform(0, 2 if kind == pa.bool_() else 999, count).astype(kind.to_pandas_dtype())

    for kind, schema in tables.SCHEMAS.items():
        parts = [
            {name: values(own, count) for name, own in schema.items()} for count in random.integers(0, 5, 4)
        ]
        with tables.TableWriter(tmp_path / "t.parquet", kind, {}) as table:
            for part in parts:
                table.add(**part)
        for name, column in tables.read_table(tmp_path / "t.parquet", kind).items():
            assert column.tolist() == np.concatenate([part[name] for part in parts]).tolist()


def test_poses_compose_invert_and_are_recovered_from_points(random):
    (a, b, c), points, scale = poses(random, 3), random.normal(size=(9, 3)), random.uniform(0.1, 9)
    assert relative(a, b) @ relative(b, c) == pytest.approx(relative(a, c))
    assert from_vector(to_vector(a)) == pytest.approx(a)
    fit, found = fit_similarity(points, transform(a, scale * points), scaled=True)
    assert (fit, found) == (pytest.approx(a), pytest.approx(scale))
    rays = [transform(np.linalg.inv(pose), points) for pose in (a, b)]
    old, new = (each / np.linalg.norm(each, axis=1, keepdims=True) for each in rays)
    assert triangulate(a, old, b, new)[0] == pytest.approx(points, abs=1e-6)


@pytest.mark.parametrize("fisheye", [False, True])
def test_a_lens_agrees_with_opencvs_and_inverts(random, fisheye):
    distortion = random.uniform(-0.02, 0.02, 4 if fisheye else 8)
    camera = Camera(fx=500, fy=490, cx=320, cy=240, distortion=distortion.tolist(), fisheye=fisheye)
    points = random.uniform([-1, -1, 2], [1, 1, 4], (20, 3))
    project = cv2.fisheye.projectPoints if fisheye else cv2.projectPoints
    xy = project(points[None], np.zeros(3), np.zeros(3), camera.matrix, distortion)[0].reshape(-1, 2)
    assert camera.project(points) == pytest.approx(xy)
    assert camera.bearings(xy) == pytest.approx(
        points / np.linalg.norm(points, axis=1, keepdims=True), abs=1e-5
    )


@pytest.mark.parametrize("projection", ["plane", "cylinder", "sphere"])
def test_a_point_comes_back_from_the_panorama(random, projection):
    mesh = Mesh(origin=(0, 0), step_px=200, shifts=random.normal(0, 9, (2, 6, 6)).tolist())
    turn = from_vector([0, 0, 0, *random.normal(0, 0.2, 3)])[:3, :3].tolist()
    camera = Camera(fx=500, fy=500, cx=320, cy=240)
    view = RigView(input="a", number=0, size=(640, 480), camera=camera, rig_from_camera=turn, mesh=mesh)
    rig = Rig(projection=projection, size=(999, 999), focal_px=450, centre=(500, 500), views=[view, view])
    xy = random.uniform(0, 480, (9, 2))
    assert rig.to_view(view, rig.to_panorama(view, xy)) == pytest.approx(xy, abs=1e-6)
