"""The mesh and the grid, against rendered rooms whose every surface is known."""

import cv2
import numpy as np
import pytest
import yaml

import tiepoint as tp
from tiepoint import api
from tiepoint.core.pixels import sample
from tiepoint.core.poses import from_vector, transform
from tiepoint.io.images import write_image
from tiepoint.io.meshes import read_mesh
from tiepoint.lab.demo.render import Panel, photo, render
from tiepoint.slam.dense.results import FREE, OCCUPIED, UNKNOWN

LENS, SIZE = tp.Camera(fx=200, fy=200, cx=159.5, cy=119.5), (320, 240)
FLOOR_Y = 1.0
WALL = Panel(photo("coffee"), (-4, -3, 4), (8, 0, 0), (0, 4, 0))
FLOOR = Panel(photo("gravel"), (-4, FLOOR_Y, 0.2), (8, 0, 0), (0, 0, 3.8), repeats=2)
CRATE = Panel(photo("astronaut"), (0.6, 0.3, 2.5), (0.8, 0, 0), (0, 0.7, 0))
VISITOR = Panel(photo("cat"), (-1.2, -0.6, 2.2), (0.5, 0, 0), (0, 1.6, 0))
ROOM = [WALL, FLOOR, CRATE]


def pose(number):
    return from_vector([0.02 * number, 0, 0, 0, 0, 0])


def fused(scenes, masks_last_panel=False, is_pair=False, **options):
    right = LENS.changed(translation_m=(-0.2, 0, 0))
    fusion = tp.Fusion(LENS.changed(right=right) if is_pair else LENS, **options)
    for number, scene in enumerate(scenes):
        image, depth_m, seen = render(scene, LENS, pose(number), SIZE)
        frame = tp.Frame(number / 2, [image], depth_m)
        if is_pair:
            frame = tp.Frame(number / 2, [image, render(scene, LENS, pose(number + 10), SIZE)[0]])
        fusion.add(frame, pose(number), seen == len(scene) - 1 if masks_last_panel else None)
    return fusion


def off_the_room(points):
    x, y, z = points.T
    crate = np.where((x > 0.5) & (x < 1.5) & (y > 0.2), np.abs(z - 2.5), np.inf)
    return np.min([np.abs(z - 4), np.abs(y - FLOOR_Y), crate], axis=0)


@pytest.mark.parametrize("is_pair", [False, True], ids=["depth", "pair"])
def test_the_mesh_lies_on_the_surfaces_faces_the_camera_and_has_their_colours(is_pair):
    dense = fused([ROOM] * 6, is_pair=is_pair).finish()
    mesh = dense.mesh
    assert np.quantile(off_the_room(mesh.vertices), 0.9) < (1.5 if is_pair else 0.3) * dense.voxel_m
    on_wall = np.abs(mesh.vertices[:, 2] - 4) < 0.05
    assert np.median(mesh.normals[on_wall, 2]) < -0.9
    corners = mesh.vertices[mesh.faces[on_wall[mesh.faces[:, 0]]]]
    assert np.median(np.cross(corners[:, 1] - corners[:, 0], corners[:, 2] - corners[:, 0])[:, 2]) < 0
    image = render(ROOM, LENS, pose(0), SIZE)[0]
    shown = sample(image, LENS.project(mesh.vertices[on_wall]))
    assert np.median(np.abs(shown.astype(int) - mesh.colours[on_wall])) < 8


def on_visitor(mesh):
    x, y, z = mesh.vertices.T
    return np.count_nonzero((np.abs(z - 2.2) < 0.2) & (x < -0.5) & (y < 0.8))


def test_a_visitor_who_stood_still_is_gone_once_he_has_left_or_if_he_is_masked():
    stay = [[*ROOM, VISITOR]] * 20
    assert on_visitor(fused(stay).finish().mesh) > 300
    assert on_visitor(fused(stay + [ROOM] * 4).finish().mesh) == 0
    assert on_visitor(fused(stay[:4], masks_last_panel=True).finish().mesh) == 0


def test_the_grid_is_level_by_the_floor_and_tells_free_from_occupied_and_unseen():
    grid = fused([ROOM] * 6).finish().grid
    assert pytest.approx(np.array([[0, -1, 0], [0, FLOOR_Y, 0]]), abs=0.02) == grid.world_from_grid[:3, 2:].T

    def around(x, z):
        place = transform(np.linalg.inv(grid.world_from_grid), np.array([[x, FLOOR_Y, z]]))[0]
        column, row = ((place[:2] - grid.origin_m) / grid.cell_m).astype(int)
        return grid.cells[row - 1 : row + 2, column - 1 : column + 2].max()

    assert [around(1, 2.5), around(-1, 4), around(-1, 3), around(1.2, 3.2)] == [
        OCCUPIED,
        OCCUPIED,
        FREE,
        UNKNOWN,
    ]


def test_a_wall_alone_gives_a_grid_only_with_gravity():
    fusion = fused([[WALL]] * 3)
    assert fusion.finish().grid is None
    assert "no grid" in fusion.finish().notes[0]
    assert (fusion.finish(np.array([0, 9.8, 0])).grid.cells == OCCUPIED).any()


def test_the_command_writes_a_mesh_in_the_poses_world_and_a_map_servers_files(tmp_path):
    for number in range(8):
        image, depth_m, _ = render(ROOM, LENS, pose(5 * number), SIZE)
        write_image(tmp_path / f"in/rgb/{number}.png", image)
        write_image(tmp_path / f"in/depth/{number}.png", np.uint16(1000 * depth_m))
    api.odometry(
        tmp_path / "in", tmp_path, camera=LENS, depth_scale=1000, fps=2, dense=True, heights_m="0.8,1.5"
    )
    assert np.quantile(off_the_room(read_mesh(tmp_path / "mesh.ply").vertices), 0.9) < 0.02
    about = yaml.safe_load((tmp_path / "grid.yaml").read_text())
    greys = cv2.imread(str(tmp_path / about["image"]), cv2.IMREAD_UNCHANGED)
    rows, columns = np.nonzero((255 - greys) / 255 > about["occupied_thresh"])
    ahead_m = about["origin"][0] + (columns + 0.5) * about["resolution"]
    left_m = about["origin"][1] + (len(greys) - rows - 0.5) * about["resolution"]
    assert ahead_m == pytest.approx(4, abs=0.1)  # The crate is under the lower height.
    assert (left_m.min(), left_m.max()) == pytest.approx((-3.6, 3.2), abs=0.3)


def test_one_camera_is_refused_before_the_work(bird, tmp_path):
    with pytest.raises(tp.TiepointError, match="needs depth or a second camera"):
        api.odometry(bird, tmp_path, dense=True)
