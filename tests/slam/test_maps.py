"""Revisits, losses and saved maps, in a rendered room."""

import numpy as np
import pytest

from tiepoint import Camera, Frame, Slam, TiepointError
from tiepoint.api import odometry
from tiepoint.core.poses import angle_rad, fit_similarity, from_vector, relative, transform
from tiepoint.io.maps import read_map, write_map
from tiepoint.io.tables import read_table
from tiepoint.lab.demo.render import Surface, photo, render
from tiepoint.sources.factory import open_source

CAMERA = Camera(fx=260, fy=260, cx=159.5, cy=119.5)
BLANK = np.zeros((240, 320, 3), np.uint8), np.zeros((240, 320), np.float32)
ROUND = 90  # Frames.


@pytest.fixture(scope="module")
def circuit():
    """Poses, and images with their depths, of a camera that looks outwards from a circle, and overlaps."""
    walls = [
        Surface(photo("coffee"), (-3, -2, 3), (6, 0, 0), (0, 4, 0)),
        Surface(photo("immunohistochemistry"), (3, -2, 3), (0, 0, -6), (0, 4, 0)),
        Surface(photo("astronaut"), (3, -2, -3), (-6, 0, 0), (0, 4, 0)),
        Surface(photo("cat"), (-3, -2, -3), (0, 0, 6), (0, 4, 0)),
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
        film(circuit, [0] * 5, has_depth=False, camera=None)


def test_the_command_localises_in_an_earlier_run_and_refuses_other_files(samples, tmp_path):
    source = samples / "tum/rgbd_dataset_freiburg1_rpy"
    odometry(source, tmp_path / "first", frames=":20")
    odometry(source, tmp_path / "second", frames="10:20", map=tmp_path / "first")
    first, second = (read_table(tmp_path / name / "poses.parquet", "poses") for name in ("first", "second"))
    assert second["tracked"].all()
    assert second["world_from_camera"] == pytest.approx(first["world_from_camera"][10:], abs=0.03)
    with pytest.raises(TiepointError, match="not a map"):
        odometry(source, tmp_path / "third", map=tmp_path / "first/map.ply")
