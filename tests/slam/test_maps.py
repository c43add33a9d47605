"""Revisits, losses and saved maps, in a rendered room."""

from dataclasses import replace

import cv2
import numpy as np
import pytest

from tiepoint import Camera, Detections, Frame, Masker, Slam, TiepointError
from tiepoint.api import odometry
from tiepoint.core.poses import angle_rad, fit_similarity, from_vector, relative, transform
from tiepoint.io.maps import read_map, write_map
from tiepoint.io.tables import read_table
from tiepoint.lab.demo.render import Panel, photo, render
from tiepoint.slam.odometry_settings import OdometrySettings
from tiepoint.sources.factory import open_source

CAMERA = Camera(fx=260, fy=260, cx=159.5, cy=119.5)
BLANK = np.zeros((240, 320, 3), np.uint8), np.zeros((240, 320), np.float32)
ROUND = 90  # Frames.


@pytest.fixture(scope="module")
def circuit():
    """Poses, and images with their depths, of a camera that looks outwards from a circle, and overlaps."""
    walls = [
        Panel(photo("coffee"), (-3, -2, 3), (6, 0, 0), (0, 4, 0)),
        Panel(photo("immunohistochemistry"), (3, -2, 3), (0, 0, -6), (0, 4, 0)),
        Panel(photo("astronaut"), (3, -2, -3), (-6, 0, 0), (0, 4, 0)),
        Panel(photo("cat"), (-3, -2, -3), (0, 0, 6), (0, 4, 0)),
    ]
    angles = np.arange(ROUND) * 2 * np.pi / ROUND
    poses = from_vector(np.outer(angles, [0, 0, 0, 0, 1, 0])) @ from_vector([0, 0, 1, 0, 0, 0])
    return relative(poses[0], poses), [render(walls, CAMERA, pose, (320, 240))[:2] for pose in poses]


def film(circuit, numbers, has_depth=True, camera=CAMERA, **options):
    """The live results and the final path. A number of None is a blank frame."""
    slam, steps = Slam(camera, **options), []
    for count, number in enumerate(numbers):
        image, depth_m = BLANK if number is None else circuit[1][number % ROUND]
        steps.append(slam.step(Frame(count / 15, [image], depth_m if has_depth else None)))
    return steps, slam.finish()


@pytest.mark.parametrize("has_depth", [True, False])
def test_a_circuit_is_closed(circuit, has_depth):
    numbers = np.arange(ROUND + 10)
    _, path = film(circuit, numbers, has_depth)
    positions, true = path.world_from_camera[:, :3, 3], circuit[0][numbers % ROUND, :3, 3]
    fit, scale = fit_similarity(positions, true, not has_depth)
    assert path.counts == {"gaps": 0, "maps": 1, "loops": 1}
    assert np.linalg.norm(transform(fit, scale * positions) - true, axis=1).max() < 0.03


def test_poses_after_a_gap_are_not_tracked_until_a_known_place_joins_the_maps(circuit):
    outward = [*range(12), *[None] * 6, *range(40, 60)]
    _, apart = film(circuit, outward)
    assert apart.states.tolist() == ["tracked"] * 12 + ["lost"] * 6 + ["detached"] * 20
    assert apart.maps[-1] == 1

    steps, joined = film(circuit, [*outward, *range(60, 96)])
    assert [steps[30].state, steps[-1].state] == ["detached", "tracked"]
    assert joined.tracked[18:].all()
    errors = relative(circuit[0][np.arange(40, 96) % ROUND], joined.world_from_camera[18:])
    assert np.linalg.norm(errors[:, :3, 3], axis=1).max() < 0.05
    assert np.degrees(angle_rad(errors)).max() < 1


def test_staying_in_one_place_does_not_grow_the_map(circuit):
    sweep = [*range(15), *range(15, 0, -1)]
    once, often = (film(circuit, sweep * count)[1].map.arrays for count in (1, 6))
    assert len(often["points"]) < 1.2 * len(once["points"])


@pytest.mark.parametrize("has_depth", [True, False])
def test_a_camera_is_found_in_a_saved_map(circuit, tmp_path, has_depth):
    write_map(tmp_path / "map.safetensors", film(circuit, range(30))[1].map)
    steps, path = film(circuit, range(25, 15, -1), has_depth, map=read_map(tmp_path))
    assert (steps[0].state, steps[0].is_metric, path.scale) == ("tracked", True, "metres")
    assert path.world_from_camera == pytest.approx(circuit[0][25:15:-1], abs=0.03)


def enlarged(circuit, count, factor):
    """The first frames at another resolution, and their camera."""
    size = round(320 * factor), round(240 * factor)
    views = [
        (cv2.resize(image, size), cv2.resize(depth_m, size, interpolation=cv2.INTER_NEAREST_EXACT))
        for image, depth_m in circuit[1][:count]
    ]
    return (circuit[0], views), CAMERA.resized((320, 240), size)


@pytest.mark.parametrize("factor", [0.6, 2.5])
def test_a_saved_map_serves_another_resolution(circuit, factor):
    other, camera = enlarged(circuit, 26, factor)
    _, path = film(other, range(25, 15, -1), camera=camera, map=film(circuit, range(30))[1].map)
    assert path.tracked.all()
    assert path.world_from_camera == pytest.approx(circuit[0][25:15:-1], abs=0.03)


def test_a_saved_map_refuses_footage_with_far_less_detail(circuit):
    other, camera = enlarged(circuit, 1, 0.3)
    with pytest.raises(TiepointError, match="higher resolution"):
        film(other, [0], camera=camera, map=film(circuit, range(5))[1].map)


@pytest.mark.parametrize("has_depth", [True, False])
def test_large_frames_are_tracked_reduced_and_reported_in_their_own_pixels(circuit, has_depth):
    large, camera = enlarged(circuit, 8, 3)
    box = [600, 300, 750, 540]
    masker = Masker(lambda images: [Detections([box], [0.9], ["person"]) for _ in images])
    settings = OdometrySettings(mapping={"most_pixels": 100_000})
    steps, path = film(large, range(8), has_depth, camera, masker=masker, settings=settings)
    assert path.tracked.all()
    assert (path.camera.fx, path.map.camera.fx) == pytest.approx((780, 260), rel=0.01)
    first, last = steps[0].culled, steps[-1]
    assert first.movable.boxes[0] == pytest.approx(box, abs=1)
    assert first.moving[420, [225, 675]].tolist() == [False, True]
    expected = camera.project(transform(np.linalg.inv(last.world_from_camera), last.landmarks_xyz))
    is_placed = np.isfinite(last.landmarks_xyz[:, 0])
    assert np.median(np.abs(expected - last.landmarks_xy)[is_placed]) < 1


def test_a_turn_beyond_the_reach_of_optical_flow_is_followed(circuit):
    """Each frame is also rolled by 25 degrees more than the last."""
    slam = Slam(CAMERA)
    for number in range(6):
        roll = cv2.getRotationMatrix2D((CAMERA.cx, CAMERA.cy), 25 * number, 1)
        image, depth_m = (cv2.warpAffine(each, roll, (320, 240)) for each in circuit[1][3 * number])
        slam.step(Frame(number / 15, [image], depth_m))
    path = slam.finish()
    assert path.tracked.all()
    assert path.world_from_camera[:, :3, 3] == pytest.approx(circuit[0][:18:3, :3, 3], abs=0.05)


def test_an_unknown_place_is_not_found_in_a_saved_map(circuit):
    _, path = film(circuit, range(45, 55), map=film(circuit, range(10))[1].map)
    assert not path.tracked.any()


def test_depth_that_begins_late_gives_metres(circuit):
    slam = Slam(CAMERA)
    for number, (image, depth_m) in enumerate(circuit[1][:16]):
        slam.step(Frame(number / 15, [image], depth_m if number >= 10 else None))
    path = slam.finish()
    assert path.scale == "metres"
    assert path.world_from_camera == pytest.approx(circuit[0][:16], abs=0.04)


def test_an_unknown_lens_is_estimated_where_the_motion_tells_it(samples, circuit):
    slam = Slam(None)
    for frame in open_source(samples / "7scenes/redkitchen/seq-01", reads_depth=False):
        slam.step(frame)
    assert slam.finish().camera.fx == pytest.approx(525, rel=0.08)
    with pytest.raises(TiepointError, match="intrinsics are unknown"):
        film(circuit, [0, 1], has_depth=False, camera=None)


def test_a_camera_at_rest_needs_no_lens_and_claims_none(circuit):
    _, path = film(circuit, [0] * 5, has_depth=False, camera=None)
    assert path.tracked.all()
    assert (path.camera, path.map) == (None, None)
    assert path.world_from_camera == pytest.approx(np.tile(np.eye(4), (5, 1, 1)), abs=1e-4)


def test_the_command_localises_in_an_earlier_run_and_refuses_other_files(samples, tmp_path):
    source = samples / "tum/rgbd_dataset_freiburg1_rpy"
    odometry(source, tmp_path / "first", frames=":20")
    odometry(source, tmp_path / "second", frames="10:20", map=tmp_path / "first")
    first, second = (read_table(tmp_path / name / "poses.parquet", "poses") for name in ("first", "second"))
    assert second["tracked"].all()
    assert second["world_from_camera"] == pytest.approx(first["world_from_camera"][10:], abs=0.03)
    with pytest.raises(TiepointError, match="not a map"):
        odometry(source, tmp_path / "third", map=tmp_path / "first/map.ply")


def test_odometry_stays_continuous_where_the_world_pose_jumps(circuit):
    steps, _ = film(circuit, [*range(12), *[None] * 6, *range(60, 96)])
    world, odom = (
        np.array([getattr(s, name) for s in steps]) for name in ("world_from_camera", "odom_from_camera")
    )
    assert np.linalg.norm(np.diff(world[:, :3, 3], axis=0), axis=1).max() > 1
    assert np.linalg.norm(np.diff(odom[:, :3, 3], axis=0), axis=1).max() < 0.1


def test_a_loop_whose_optimisation_fails_is_undone(circuit, monkeypatch):
    monkeypatch.setattr("tiepoint.slam.backend.pose_graph.solve_sparse", lambda *_: None)
    _, path = film(circuit, [*range(6), *[None] * 6, *range(70, 96)])
    assert (path.loops, path.states[-1]) == (0, "detached")


@pytest.fixture(scope="module")
def third(circuit):
    """The path over a third of the circuit."""
    return film(circuit, range(30))[1]


def test_a_saved_map_is_extended_without_being_bent(circuit, third):
    _, path = film(circuit, range(25, 98), map=third.map)
    old = third.map.arrays["world_from_camera"]
    assert path.loops == 1
    assert path.map.arrays["world_from_camera"][: len(old)] == pytest.approx(old, abs=1e-9)
    assert {*map(tuple, third.points.astype(np.float32))} <= {*map(tuple, path.points.astype(np.float32))}


def test_loop_closing_and_lens_refinement_can_be_turned_off(circuit):
    settings = OdometrySettings(mapping={"closes_loops": False, "refines_lens": False})
    _, path = film(circuit, [*range(14), *[None] * 6, *range(76, 96)], has_depth=False, settings=settings)
    assert (path.loops, path.camera) == (0, CAMERA)


def test_localising_adds_nothing_and_is_lost_outside_the_map(circuit, third):
    _, path = film(circuit, range(20, 50), map=third.map, localise=True)
    assert (path.states[0], path.states[-1]) == ("tracked", "lost")
    assert np.array_equal(path.map.arrays["points"], third.map.arrays["points"])


def test_a_damaged_map_is_refused_in_one_line(third, tmp_path):
    write_map(file := tmp_path / "map.safetensors", third.map)
    whole, random = file.read_bytes(), np.random.default_rng(0)
    for at in [*random.integers(0, 1500, 60), *random.integers(2500, len(whole), 20)]:
        file.write_bytes(whole[:at] + bytes([whole[at] ^ 0x55]) + whole[at + 1 :])
        try:
            saved = read_map(file)
        except TiepointError as error:
            assert "\n" not in str(error)
        else:  # The byte was padding, or a word of `scale`.
            assert all(
                np.array_equal(saved.arrays[k], v, equal_nan=True) for k, v in third.map.arrays.items()
            )
    write_map(file, replace(third.map, arrays=third.map.arrays | {"hosts": third.map.arrays["hosts"] + 99}))
    with pytest.raises(TiepointError, match="damaged map: hosts"):
        read_map(file)


@pytest.mark.parametrize(
    ("run", "footage", "frames", "within_m"),
    [
        ("odometry", "tum/rgbd_dataset_freiburg1_rpy", "3:6", 0.03),
        ("cull", "tum/rgbd_bonn_crowd", "123:126", 0.03),
        ("odometry-mono", "kitti-odometry/sequences/09", "3:6", 0.3),
    ],
)
def test_a_camera_is_found_in_a_map_that_an_earlier_release_stored(samples, run, footage, frames, within_m):
    folder = samples / "released-2" / run
    source = open_source(samples / footage, frames=frames)
    slam = Slam(source.camera, map=folder)
    steps = [slam.step(frame) for frame in source]
    stored = np.loadtxt(folder / "poses.txt")[3:6, 3::4]
    assert [(step.state, step.is_metric) for step in steps] == [("tracked", True)] * 3
    assert slam.finish().world_from_camera[:, :3, 3] == pytest.approx(stored, abs=within_m)


def test_a_run_that_never_recognises_its_map_fails_and_keeps_its_poses(samples, tmp_path):
    with pytest.raises(TiepointError, match="no place of the map"):
        odometry(samples / "tum/rgbd_bonn_crowd", tmp_path, frames=":4", map=samples / "released-2/odometry")
    assert set(read_table(tmp_path / "poses.parquet", "poses")["state"]) == {"detached"}


def test_a_camera_height_gives_a_saved_map_metres(samples):
    source = open_source(samples / "kitti-odometry/sequences/09", frames="100:118")
    frames, first = list(source), Slam(source.camera)
    for frame in frames[:8]:
        first.step(frame)
    saved = first.finish().map
    second = Slam(source.camera, camera_height=1.65, map=saved)
    for frame in frames[4:]:
        second.step(frame)
    path = second.finish()
    truth = np.loadtxt(samples / "kitti-odometry/poses/09.txt")[[100, 117], 3::4]
    assert (saved.scale, path.scale[:6]) == ("arbitrary", "metres")
    assert np.linalg.norm(path.world_from_camera[-1, :3, 3]) == pytest.approx(
        np.linalg.norm(truth[1] - truth[0]), rel=0.06
    )
