import cv2
import numpy as np
import pytest

from tiepoint import Frame, Slam
from tiepoint.api import TiepointError, odometry
from tiepoint.core.camera import Camera
from tiepoint.core.poses import Trajectory, angle_rad, from_vector, relative
from tiepoint.evaluation.trajectory import score_trajectory
from tiepoint.evaluation.truth import find_true_poses
from tiepoint.io.trajectories import read_poses
from tiepoint.io.video import write_video
from tiepoint.lab.demo.render import Panel, photo, render
from tiepoint.sources.factory import open_source

CAMERA = Camera(fx=360, fy=360, cx=319.5, cy=119.5)
HEIGHT_M = 1.5


def texture(name, side=160):
    return cv2.resize(photo(name), (side, side), interpolation=cv2.INTER_AREA)


WORLD = [
    Panel(texture("grass", 96), (-60, HEIGHT_M, -20), (120, 0, 0), (0, 0, 120), repeats=14),
    Panel(texture("coffee"), (-7, -6, -20), (0, 0, 90), (0, 7.5, 0), repeats=3),
    Panel(texture("immunohistochemistry"), (7, -6, -20), (0, 0, 90), (0, 7.5, 0), repeats=3),
    Panel(texture("camera", 100), (-7, -12, 70), (14, 0, 0), (0, 13.5, 0)),
]
AHEAD, STILL, TURN = [0, 0, 0.7, 0, 0.002, 0], [0] * 6, [0, 0, 0, 0, 0.03, 0]


def drive(steps, *, baseline_m=None, blank=(), traffic=False, height_m=HEIGHT_M):
    """The true and the estimated poses, and their states."""
    truth, random = [np.eye(4)], np.random.default_rng(0)
    for step in steps:
        truth.append(truth[-1] @ from_vector(step))
    right = baseline_m and CAMERA.changed(translation_m=(-baseline_m, 0, 0))
    slam = Slam(CAMERA.changed(right=right), camera_height=height_m)
    for number, pose in enumerate(truth):
        van = Panel(photo("astronaut"), (-4.5 + 0.12 * number, -1.8, 10 + 0.5 * number), (3, 0, 0), (0, 3, 0))
        views = []
        for shift in (0, baseline_m) if baseline_m else (0,):
            image = render(
                WORLD + [van] * traffic, CAMERA, pose @ from_vector([shift, 0, 0, 0, 0, 0]), (640, 240)
            )[0]
            grey = cv2.GaussianBlur(image[..., 1], (0, 0), 0.7) * (number not in blank)
            views.append(cv2.add(grey, random.integers(0, 3, grey.shape, np.uint8)))
        slam.step(Frame(number / 10, views))
    path = slam.finish()
    return np.array(truth), path.world_from_camera, path.states


def end_error(truth, estimate):
    """As a share of the path's length, and in degrees."""
    error, length = (
        relative(truth[-1], estimate[-1]),
        np.linalg.norm(np.diff(truth[:, :3, 3], axis=0), axis=1).sum(),
    )
    return np.linalg.norm(error[:3, 3]) / length, np.degrees(angle_rad(error))


@pytest.mark.parametrize(("baseline_m", "most"), [(None, 0.03), (0.5, 0.01)])
def test_a_van_that_crosses_the_view_does_not_drag_the_path(baseline_m, most):
    truth, estimate, states = drive([AHEAD] * 24, baseline_m=baseline_m, traffic=True)
    assert set(states) == {"tracked"}
    assert np.less(end_error(truth, estimate), [most, 0.4]).all()


def test_a_stopped_vehicle_stays_where_it_is():
    truth, estimate, states = drive([STILL] * 4 + [AHEAD] * 10 + [STILL] * 10 + [AHEAD] * 10)
    assert set(states) == {"tracked"}
    assert np.ptp(estimate[:5, :3, 3], axis=0).max() < 0.03
    assert np.ptp(estimate[14:25, :3, 3], axis=0).max() < 0.03
    assert np.less(end_error(truth, estimate), [0.03, 0.4]).all()


def test_a_turn_on_the_spot_is_no_journey():
    truth, estimate, _ = drive([AHEAD] * 10 + [TURN] * 26 + [np.negative(TURN)] * 26 + [AHEAD] * 12)
    assert np.ptp(estimate[10:63, :3, 3], axis=0).max() < 0.3
    assert np.less(end_error(truth, estimate), [0.05, 1.5]).all()


@pytest.mark.parametrize("blank", [range(12, 13), range(12, 20)])
def test_a_gap_is_flagged_and_bridged(blank):
    truth, estimate, states = drive([AHEAD] * 32, blank=blank)
    assert set(states[list(blank)]) == {"lost"}
    assert set(states[blank[-1] + 4 :]) == {"tracked"}
    assert np.less(end_error(truth, estimate), [0.04, 1]).all()


def test_a_camera_that_climbs_is_not_scaled_by_the_road_unless_a_height_is_given():
    _, estimate, _ = drive([[0, -0.025, 0.7, 0, 0, 0]] * 50, height_m=None)
    steps = np.linalg.norm(np.diff(estimate[:, :3, 3], axis=0), axis=1)
    assert steps[-8:].mean() == pytest.approx(steps[:8].mean(), rel=0.08)


def test_the_road_steadies_the_scale_without_a_height(samples, tmp_path):
    source = open_source(samples / "kitti-odometry/sequences/00")
    slam = Slam(source.camera)
    for frame in source:
        slam.step(frame)
    path = slam.finish()
    estimate = Trajectory(path.world_from_camera, np.arange(200))
    assert path.scale == "arbitrary"
    assert score_trajectory(estimate, find_true_poses(source.paths[0]), "similarity")["drift_pct"] < 2


def test_a_users_video_is_metric_with_a_height_and_says_so_without(street, tmp_path):
    images = [frame.image for frame in open_source(street, frames="0:25")]
    images.insert(9, images[8])
    write_video(tmp_path / "drive.mp4", ((number / 10, image) for number, image in enumerate(images)))
    truth = np.loadtxt(street.parents[1] / "poses/00.txt")[24, 3::4]

    known = odometry(tmp_path / "drive.mp4", tmp_path / "a", camera="360,360,319.5,95.5", camera_height=1.65)
    assert np.loadtxt(tmp_path / "a/poses.txt")[25, 3::4] == pytest.approx(truth, abs=1.0)
    assert "metres" in known["scale"]

    unknown = odometry(tmp_path / "drive.mp4", tmp_path / "b", camera="360,360,319.5,95.5")
    assert "arbitrary" in unknown["notes"][0]


def test_registered_depth_is_used(room, tmp_path):
    result = odometry(room, tmp_path)
    assert (result["sensor"], result["scale"], result["scores"]["tracked_share"]) == ("depth", "metres", 1)


def test_a_depth_cameras_fast_turn_is_measured_to_a_centimetre(samples, tmp_path):
    source = samples / "tum/rgbd_dataset_freiburg1_rpy"
    odometry(source, tmp_path)
    scores = score_trajectory(read_poses(tmp_path / "poses.parquet"), find_true_poses(source), "rigid")
    assert scores["ate_m"] < 0.013
    assert scores["step_error_deg"] < 0.8


def test_the_figures_on_kitti(samples, tmp_path):
    single = odometry(samples / "kitti-odometry/sequences/09", tmp_path)["scores"]
    assert np.less(
        [single[n] for n in ("scaled_drift_pct", "drift_pct", "drift_deg_per_100m")], [1.2, 1.2, 0.4]
    ).all()
    pair = odometry(samples / "kitti-odometry/sequences/06", tmp_path)
    assert (pair["sensor"], pair["scores"]["end_error_pct"] < 1.01) == ("stereo", True)


def test_a_pair_whose_calibration_has_slipped_is_corrected(samples):
    source = open_source(samples / "kitti-odometry/sequences/06", frames=":20")
    slam = Slam(source.camera)
    for frame in source:
        slam.step(Frame(frame.time_s, [frame.image, np.roll(frame.views[1], 2, axis=1)]))
    path = slam.finish()
    true = find_true_poses(source.paths[0]).positions[19]
    assert path.disparity_offset_px == pytest.approx(2, abs=0.4)
    assert path.world_from_camera[-1, :3, 3] == pytest.approx(true, abs=0.5)


def test_the_covariance_of_a_long_turn_is_as_large_as_its_error(samples):
    source = open_source(samples / "kitti-odometry/sequences/01")
    slam = Slam(source.camera)
    *earlier, last = (slam.step(frame) for frame in source)
    true = find_true_poses(source.paths[0]).world_from_camera[len(earlier)]
    error_rad = angle_rad(relative(true, last.world_from_camera))
    assert 1 / 3 < error_rad / np.sqrt(np.trace(last.covariance[3:, 3:])) < 3


def test_a_hand_held_camera_is_followed_up_to_scale(samples, tmp_path):
    result = odometry(samples / "7scenes/redkitchen/seq-01", tmp_path)
    assert (result["alignment"], result["scores"]["ate_m"] < 0.05) == ("similarity", True)


def test_swapped_cameras_are_refused_and_not_called_metric(samples, tmp_path):
    drive = samples / "kitti-odometry/sequences/06"
    with pytest.raises(TiepointError, match="swapped"):
        odometry(
            drive / "image_1", tmp_path, right=drive / "image_0", camera=drive / "calib.txt", frames=":6"
        )


@pytest.fixture(scope="module")
def road(samples):
    """KITTI's camera, 20 of its frames, and where the last one truly is."""
    source = open_source(samples / "kitti-odometry/sequences/09", frames="100:120")
    truth = find_true_poses(source.paths[0]).world_from_camera
    return source.camera, [frame.image for frame in source], relative(truth[100], truth[119])[:3, 3]


def along(camera, images):
    slam = Slam(camera, camera_height=1.65)
    steps = [slam.step(Frame(number / 10, [image])) for number, image in enumerate(images)]
    return steps, slam.finish()


def test_the_live_pose_says_when_it_becomes_metric_and_then_is(road):
    camera, images, end = road
    steps, _ = along(camera, images)
    assert [steps[1].is_metric, steps[8].is_metric] == [False, True]
    assert steps[-1].world_from_camera[:3, 3] == pytest.approx(end, abs=0.8)


def test_a_camera_on_its_head_finds_the_road(road):
    camera, images, end = road
    height, width = images[0].shape[:2]
    turned = camera.changed(cx=width - 1 - camera.cx, cy=height - 1 - camera.cy)
    _, path = along(turned, [image[::-1, ::-1] for image in images])
    assert path.world_from_camera[-1, :3, 3] == pytest.approx(end * [-1, -1, 1], abs=0.8)


def test_a_camera_that_faces_backwards_finds_the_road_and_its_way(samples):
    source = open_source(samples / "kitti-odometry/sequences/00")
    truth = find_true_poses(source.paths[0]).world_from_camera
    _, path = along(source.camera, [frame.image for frame in source][::-1])
    assert path.world_from_camera[-1, :3, 3] == pytest.approx(relative(truth[199], truth[0])[:3, 3], abs=3)


def test_a_bonnet_is_left_out_and_no_metres_are_claimed_for_the_road_that_it_hides(road):
    camera, images, end = road
    bonnet = cv2.resize(photo("gravel"), (images[0].shape[1], 110))
    steps, path = along(camera, [np.vstack([image[:-110], bonnet]) for image in images])
    assert path.scale == "arbitrary"
    assert (steps[-1].landmarks_xy[:, 1] > len(images[0]) - 100).mean() < 0.02
    position = path.world_from_camera[-1, :3, 3]
    assert position / position[2] == pytest.approx(end / end[2], abs=0.03)


def test_a_queue_of_cars_is_not_taken_for_the_road(samples, tmp_path):
    day = samples / "kitti-raw/2011_09_26"
    result = odometry(
        day / "queue/image_02/data", tmp_path, camera=day / "calib_cam_to_cam.txt", camera_height=1.65
    )
    assert result["scale"] == "arbitrary"


def test_the_readout_time_is_estimated_and_a_projectors_dots_are_left_out(samples):
    source = open_source(samples / "tum/rgbd_dataset_freiburg1_rpy")
    dots = cv2.GaussianBlur(np.float32(np.random.default_rng(0).random((480, 640)) < 0.01), (0, 0), 1) * 400
    paths = []
    for light in (0, dots):
        slam = Slam(source.camera.model_copy(update={"readout_s": None}))
        for frame in source:
            grey = (frame.image[..., 1] * 0.7 + light).clip(0, 255).astype(np.uint8)
            slam.step(Frame(frame.time_s, [grey], frame.depth_m))
        paths.append(slam.finish())
    assert 0.02 < paths[0].camera.readout_s < 0.04
    assert np.degrees(angle_rad(relative(*(path.world_from_camera[-1] for path in paths)))) < 2
