"""`tracked` and metres are claimed only on evidence."""

import cv2
import numpy as np
import pytest

from tests.slam import rooms
from tests.slam.rooms import CAMERA, SIZE
from tiepoint import Camera, Frame, Slam, TiepointError
from tiepoint.core.poses import angle_rad, fit_similarity, from_vector, relative, transform
from tiepoint.lab.demo.render import Panel, photo, render
from tiepoint.sources.factory import open_source


def run(views, camera=CAMERA, **options):
    """`views` are images, each with its depth or None."""
    slam = Slam(camera, **options)
    steps = [slam.step(Frame(number / 10, [image], depth_m)) for number, (image, depth_m) in enumerate(views)]
    return steps, slam.finish()


def yawed(angles_rad, position=(0, 0, 0)):
    return from_vector([[*position, 0, angle, 0] for angle in angles_rad])


def test_a_train_that_fills_a_resting_cameras_view_does_not_move_it():
    room, random = rooms.walls(), np.random.default_rng(0)
    paint = cv2.resize(random.integers(0, 256, (40, 120), np.uint8), (480, 160))
    trains = (
        Panel(np.dstack([paint] * 3), (-7.3 + 0.08 * n, -1, 1.5), (6, 0, 0), (0, 2, 0)) for n in range(36)
    )
    _, path = run(render([*room, train], CAMERA, np.eye(4), SIZE)[:2] for train in trains)
    assert path.tracked[:20].all()
    assert not path.tracked[-1]
    assert np.abs(path.world_from_camera[path.tracked, :3, 3]).max() < 0.05


def test_poses_after_a_zoom_are_not_tracked(samples):
    source = open_source(samples / "kitti-odometry/sequences/09", frames="200:216")
    zooms = np.interp(range(16), [8, 15], [1, 1.25])
    warps = [cv2.getRotationMatrix2D((source.camera.cx, source.camera.cy), 0, zoom) for zoom in zooms]
    views = [(cv2.warpAffine(f.image, warp, f.size), None) for f, warp in zip(source, warps, strict=True)]
    _, path = run(views, source.camera)
    assert path.tracked[:9].all()
    assert not path.tracked[11:].any()
    assert "zoomed" in path.notes[0]


def test_a_360_degree_picture_is_refused():
    half = cv2.resize(photo("coffee"), (240, 240))
    with pytest.raises(TiepointError, match="360"):
        run([(np.hstack([half, half[:, ::-1]]), None)], None)


def test_a_scale_that_is_guessed_anew_after_a_turn_on_the_spot_is_not_tracked():
    there = [from_vector([x, 0, 0, 0, 0.6, 0]) for x in np.linspace(-0.6, 0, 8)]
    turn = yawed(np.linspace(0.6, 3.7, 22))
    back = [from_vector([x, 0, 0, 0, 3.7, 0]) for x in np.linspace(0, -0.6, 8)]
    room = rooms.walls()
    _, path = run((render(room, CAMERA, pose, SIZE)[0], None) for pose in [*there, *turn, *back])
    assert path.tracked[:12].all()
    assert set(path.states[-4:]) == {"detached"}


@pytest.mark.parametrize("is_same_room", [True, False])
def test_two_rooms_with_one_wall_alike_are_not_joined(is_same_room):
    """The second visit sees a side wall and then the front one, from elsewhere in the room."""
    first = rooms.walls()
    second = first if is_same_room else rooms.walls(("coffee", "gravel", "grass", "cat"))
    views = [render(first, CAMERA, pose, SIZE)[:2] for pose in yawed(np.linspace(0, 2, 18))]
    views += [(np.zeros((240, 320), np.uint8), None)] * 4
    views += [
        render(second, CAMERA, pose, SIZE)[:2] for pose in yawed(np.linspace(3.4, 0, 30), (0.1, 0, 0.1))
    ]
    _, path = run(views)
    assert path.tracked[22:].tolist() == [is_same_room] * 30


def test_empty_depth_images_neither_freeze_the_pose_nor_give_metres(flown):
    shots, truth = flown[1][14:26], rooms.flight(flown[0][14:26])
    _, late = run((left, depth_m * (number > 1)) for number, (left, _, depth_m) in enumerate(shots))
    assert late.scale == "metres"
    assert late.world_from_camera == pytest.approx(relative(truth[0], truth), abs=0.03)
    _, never = run((left, depth_m * np.nan) for left, _, depth_m in shots)
    assert never.scale == "arbitrary"


def test_a_fisheye_keeps_landmarks_beyond_90_degrees():
    camera = Camera(fx=85, fy=85, cx=159.5, cy=159.5, fisheye=True)
    rays = camera.bearings(np.indices((320, 320))[::-1].reshape(2, -1).T).reshape(320, 320, 3)
    paper = cv2.GaussianBlur(np.random.default_rng(0).integers(0, 256, (200, 200), np.uint8), (0, 0), 1)
    truth, views = from_vector(np.outer(range(16), [0.04, 0.01, 0.03, 0, 0.02, 0.01])), []
    for pose in truth:  # The inside of a papered cube.
        along = rays @ pose[:3, :3].T + 1e-9
        points = pose[:3, 3] + along * ((2 * np.sign(along) - pose[:3, 3]) / along).min(axis=2, keepdims=True)
        where = np.float32(points @ [[1, -0.3], [0, 1], [0.7, 0.6]] * 14 + 100)
        views.append((cv2.remap(paper, where, None, cv2.INTER_LINEAR), None))
    steps, path = run(views, camera)
    is_placed = np.isfinite(steps[-1].landmarks_xyz[:, 0])
    assert (camera.bearings(steps[-1].landmarks_xy[is_placed])[:, 2] < 0).sum() > 20
    assert np.degrees(angle_rad(relative(truth, path.world_from_camera))).max() < 0.3


@pytest.mark.cluster
@pytest.mark.parametrize("seed", range(3))
def test_no_tracked_pose_is_far_off_in_footage_that_is_shrunk_cut_and_shuffled(samples, seed):
    folder = samples / "7scenes/redkitchen/seq-01"
    images = [cv2.resize(f.image, (256, 192), interpolation=cv2.INTER_AREA) for f in open_source(folder)]
    truth = np.array([np.loadtxt(file)[:3, 3] for file in sorted(folder.glob("*.pose.txt"))])
    random = np.random.default_rng(seed)
    order = np.concatenate(
        [block[:: random.choice([-1, 1])] for block in random.permutation(np.split(np.arange(200), 5))]
    )
    _, path = run(((images[n], None) for n in order), Camera(fx=210, fy=210, cx=127.7, cy=95.7))
    positions, true = path.world_from_camera[path.tracked, :3, 3], truth[order][path.tracked]
    fit, scale = fit_similarity(positions, true, True)
    assert path.tracked.mean() > 0.15
    assert (
        np.linalg.norm(transform(fit, scale * positions) - true, axis=1).max() < 0.25
    )  # A tenth of the scene's depth.
