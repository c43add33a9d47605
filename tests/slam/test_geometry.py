"""The back end's parts, against geometry that is known exactly."""

import cv2
import numpy as np
import pytest

from tiepoint import Camera
from tiepoint.core.poses import angle_rad, fit_similarity, from_vector, relative, transform
from tiepoint.geometry.two_view import step_between, triangulate
from tiepoint.slam.backend.adjust import LensPrior, adjust
from tiepoint.slam.backend.calibration import corrected
from tiepoint.slam.backend.cross_check import correct_step
from tiepoint.slam.backend.places import PlaceIndex
from tiepoint.slam.backend.pose_graph import close_loop
from tiepoint.slam.frontend.patches import align_patches, cut_patches
from tiepoint.slam.map import PATCH_PX, Keyframe, Map, Observations
from tiepoint.slam.sensor import AT_REST, Sensor
from tiepoint.slam.settings import MappingSettings

CAMERA = Camera(fx=500, fy=500, cx=320, cy=240, distortion=(0, 0, 0, 0))
TWIST = np.array([0.6, -0.2, 0.3, 0.5, 1.5, -0.4])
BASELINE_M = 0.2


def scene(count=300):
    return np.random.default_rng(0).uniform([-1.5, -1, 3], [1.5, 1, 7], (count, 3))


def exposed(camera, pose, twist, points):
    """Pixels and depths, each from the camera's exact pose at the instant that its own row is read."""
    delays_s = np.zeros(len(points))
    for _ in range(6):
        inverses = np.linalg.inv(pose @ from_vector(delays_s[:, None] * twist))
        local = np.einsum("nij,nj->ni", inverses[:, :3, :3], points) + inverses[:, :3, 3]
        xy = camera.project(local)
        delays_s = (xy[:, 1] - 240) / 480 * (camera.readout_s or 0)
    return xy, local[:, 2]


def disturbed_map(true_camera, sensor, has_range, count=8):
    """Exact observations, from poses and of points that have then been disturbed."""
    random, points, world = np.random.default_rng(1), scene(), Map()
    poses = from_vector(random.normal(0, [0.4, 0.3, 0.4, 0.06, 0.08, 0.1], (count, 6)))
    ids = np.arange(len(points), dtype=np.int32)
    for number, pose in enumerate(poses):
        twist = TWIST * random.normal(size=6)
        xy, depths_m = exposed(true_camera, pose, twist, points)
        measured = sensor.measure(xy, 500 * BASELINE_M / depths_m if has_range else np.nan)
        start = pose @ from_vector(random.normal(0, 0.01, 6) * (number > 0))
        seen = Observations(ids, xy.astype(np.float32), measured)[((xy > 0) & (xy < [640, 480])).all(axis=1)]
        world.keyframes.append(Keyframe(number, number, 0, start, twist, seen, 5, is_anchor=not number))
    world.add_landmarks(world.keyframes[0], np.zeros((len(ids), PATCH_PX, PATCH_PX)), np.zeros((len(ids), 3)))
    world.points[ids] = points + random.normal(0, 0.03, points.shape)
    world.latest[:] = 1
    return world, poses


def test_a_pose_is_refined_to_the_truth_and_its_outliers_are_named():
    sensor, points = Sensor(CAMERA, MappingSettings()), scene()
    pose = from_vector([0.2, -0.1, 0.3, 0.02, -0.05, 0.04])
    xy = exposed(CAMERA, pose, AT_REST, points)[0]
    xy[:60] += np.random.default_rng(0).choice([-1, 1], (60, 2)) * 25
    found, agree = sensor.refine(np.eye(4), AT_REST, points, sensor.measure(xy))
    assert found == pytest.approx(pose, abs=1e-3)
    assert agree.tolist() == [False] * 60 + [True] * 240


def test_the_rolling_shutter_is_modelled_both_ways():
    camera, points = CAMERA.changed(readout_s=0.03), scene()
    sensor, blind = (Sensor(each, MappingSettings(), BASELINE_M) for each in (camera, CAMERA))
    xy, depths_m = exposed(camera, np.eye(4), TWIST, points)
    measured = sensor.measure(xy, 500 * BASELINE_M / depths_m)
    assert np.abs(CAMERA.project(points) - xy).max() > 5
    assert sensor.pixels(np.eye(4), TWIST, points) == pytest.approx(xy, abs=0.4)
    assert sensor.lift(measured, TWIST) == pytest.approx(points, abs=0.003)
    modelled, ignored = (each.refine(np.eye(4), TWIST, points, measured)[0] for each in (sensor, blind))
    assert np.linalg.norm(modelled[:3, 3]) < 0.001 < 0.01 < np.linalg.norm(ignored[:3, 3])


@pytest.mark.parametrize(("relief_m", "is_ambiguous"), [(0, True), (2, False)])
def test_a_step_towards_a_plane_has_a_rival(relief_m, is_ambiguous):
    points = np.random.default_rng(0).uniform(-1, 1, (200, 3)) * [1, 1, relief_m] + [0, 0, 4]
    local = transform(np.linalg.inv(from_vector([0.3, 0, 0.4, 0, 0, 0])), points)
    old, new = (each / np.linalg.norm(each, axis=1, keepdims=True) for each in (points, local))
    assert step_between(old, new, 1e-3)[2] == is_ambiguous


def test_two_views_give_their_step_and_their_points():
    points, step = scene(), from_vector([0.6, 0, 0.8, 0.01, -0.1, 0.02])
    local = transform(np.linalg.inv(step), points)
    old, new = (each / np.linalg.norm(each, axis=1, keepdims=True) for each in (points, local))
    assert step_between(old, new, 1e-3)[0] == pytest.approx(step, abs=1e-3)
    found, parallax_rad, miss_rad = triangulate(np.eye(4), old, step, new)
    assert found == pytest.approx(points, abs=1e-6)
    assert parallax_rad.min() > 0
    assert miss_rad.max() < 1e-9


@pytest.mark.parametrize(("has_range", "count"), [(True, 8), (False, 8), (True, 25)])
def test_bundle_adjustment_restores_poses_and_points(has_range, count):
    sensor = Sensor(CAMERA, MappingSettings(), BASELINE_M)
    world, poses = disturbed_map(CAMERA, sensor, has_range, count)
    adjust(world, world.keyframes, [], sensor, 30)
    fit, scale = fit_similarity(world.poses()[:, :3, 3], poses[:, :3, 3], not has_range)
    assert transform(fit, scale * world.poses()[:, :3, 3]) == pytest.approx(poses[:, :3, 3], abs=1e-3)
    assert np.median(np.abs(transform(fit, scale * world.points[:300]) - scene())) < 1e-3
    assert angle_rad(relative(world.poses(), poses)).max() < 1e-3


def test_bundle_adjustment_finds_the_readout_time_and_the_lens():
    true = CAMERA.changed(fx=540, fy=540, distortion=(-0.1, 0, 0, 0), readout_s=0.025)
    sensor = Sensor(CAMERA, MappingSettings())
    world, _ = disturbed_map(true, sensor, has_range=False)
    fit = adjust(
        world,
        world.keyframes,
        [],
        sensor,
        30,
        LensPrior(np.array([0.03, 0.3, 0.3, 0, 0, 0]), np.zeros(6), is_raw=True),
    )
    readout_s, focal, k1 = fit.change[:3]
    assert readout_s == pytest.approx(0.025, abs=0.001)
    assert 500 * np.exp(focal) == pytest.approx(540, abs=3)
    assert k1 == pytest.approx(-0.1, abs=0.01)


def test_a_correction_found_in_undistorted_pixels_is_folded_into_the_camera():
    given = CAMERA.changed(distortion=(-0.2, 0.05, 0.001, 0))
    left_over = CAMERA.changed(fx=1.01 * CAMERA.fx, fy=1.01 * CAMERA.fy, distortion=(0.01, -0.005, 0, 0))
    rays = CAMERA.lift(np.random.default_rng(0).random((50, 2)) * [2 * CAMERA.cx, 2 * CAMERA.cy], np.ones(50))
    raw = given.project(CAMERA.lift(left_over.project(rays), np.ones(50)))
    camera = corrected(given, np.array([0, np.log(1.01), 0.01, -0.005, 0, 0]))
    assert camera.project(rays) == pytest.approx(raw, abs=0.05)


@pytest.mark.parametrize("has_traffic", [False, True])
def test_a_wrong_step_is_replaced_but_not_by_that_of_traffic(has_traffic):
    sensor, world = Sensor(CAMERA, MappingSettings()), Map()
    true = from_vector([0.3, 0, 0.1, 0, 0.02, 0])
    points = scene()
    later = points + np.outer(has_traffic & (np.arange(300) >= 100), [0, 0.3, 0])
    believed = true if has_traffic else from_vector([0.28, 0.108, 0.1, -0.022, 0.024, 0])
    views = [(np.eye(4), points), (believed, transform(np.linalg.inv(true), later))]
    for number, (pose, local) in enumerate(views):
        xy = CAMERA.project(local)
        seen = Observations(np.arange(300), xy, sensor.measure(xy))
        world.keyframes.append(Keyframe(number, number, 0, pose, AT_REST, seen, 5))
    world.add_landmarks(world.keyframes[0], np.zeros((300, PATCH_PX, PATCH_PX)), np.zeros((300, 3)))
    assert correct_step(world, sensor, *world.keyframes) != has_traffic
    assert world.keyframes[1].world_from_camera == pytest.approx(true, abs=0.005)


def test_a_loop_takes_out_the_drift_of_heading_and_scale():
    step, drift = from_vector([0, 0, 1, 0, 2 * np.pi / 60, 0]), from_vector([0, 0, 0, 0, 0.002, 0])
    world, truth, pose = Map(), [np.eye(4)], np.eye(4)
    for number in range(61):
        covisible = {number - 1: 100} if number else {}
        world.keyframes.append(
            Keyframe(number, number, 0, pose, AT_REST, Observations.none(), 10, covisible=covisible)
        )
        truth.append(truth[-1] @ step)
        stretched = step.copy()
        stretched[:3, 3] *= 1.005**number
        pose = pose @ stretched @ drift
    errors_m = [np.linalg.norm((world.poses() - truth[:61])[:, :3, 3], axis=1).max()]
    close_loop(
        world, world.keyframes[-1], world.keyframes[0], np.diag([1.005**-60] * 3 + [1]), is_rigid=False
    )
    errors_m.append(np.linalg.norm((world.poses() - truth[:61])[:, :3, 3], axis=1).max())
    assert errors_m[1] < 0.3 < 3 < errors_m[0]


def test_a_patch_is_found_in_a_turned_and_darker_view():
    image = cv2.resize(
        np.random.default_rng(0).integers(0, 256, (50, 50), np.uint8), (200, 200), None, 0, 0, 2
    )
    warp = cv2.getRotationMatrix2D((100, 100), 20, 1.15)
    xy = np.random.default_rng(1).integers(60, 140, (50, 2)).astype(np.float32)
    true = xy @ warp[:, :2].T + warp[:, 2]
    warps = np.tile(np.linalg.inv(warp[:, :2]), (50, 1, 1))
    view = cv2.warpAffine(image, warp, (200, 200)) // 2
    found = align_patches(view, cut_patches(image, xy), np.arange(50), warps, (true + 1).astype(np.float32))
    assert np.mean(np.linalg.norm(found - true, axis=1) < 0.15) > 0.9


def test_the_index_votes_for_the_place_whose_descriptors_are_near():
    random, index = np.random.default_rng(0), PlaceIndex()
    places = random.integers(0, 256, (30, 200, 32), np.uint8)
    for number, descriptors in enumerate(places):
        index.add(number, descriptors)
    votes = index.votes(places[17] ^ np.packbits(random.random((200, 256)) < 0.1, axis=1), 30)
    assert votes[17] > 170
    assert np.delete(votes, 17).max() == 0


@pytest.mark.parametrize(("stated_m", "expected_px"), [(None, 2 * 0.67), (0.004, 0.15)])
def test_a_depth_cameras_noise_is_estimated_unless_it_is_stated(stated_m, expected_px):
    """The estimate is the median miss, which is 0.67 standard deviations."""
    sensor, points = Sensor(CAMERA, MappingSettings(depth_noise_m=stated_m)), scene()
    disparities = 500 * 0.075 / points[:, 2] + np.random.default_rng(0).normal(0, 2, len(points))
    sensor.learn_depth_noise(np.eye(4), points, sensor.measure(CAMERA.project(points), disparities))
    assert sensor.sigmas[2] == pytest.approx(expected_px, rel=0.15)
