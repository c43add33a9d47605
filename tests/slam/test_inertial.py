"""An IMU beside one camera, two or depth, against the path from which its samples were derived."""

import numpy as np
import pytest

from tests.slam import rooms
from tests.slam.rooms import CAMERA, DOWN, IMU
from tiepoint import Slam, TiepointError
from tiepoint.core.poses import relative

RIG = CAMERA.changed(right=CAMERA.changed(translation_m=(-rooms.BASELINE_M, 0, 0)), imu=IMU)
SAMPLES = rooms.imu_samples(-1.1, 5)


def fly(flown, sensor, span=slice(None), samples=SAMPLES, blind=(), **options):
    """The live poses, the final path, the true poses in its world, and the true direction of gravity."""
    times_s, shots = (each[span] for each in flown)
    slam = Slam(RIG, **options)
    steps = [slam.step(frame) for frame in rooms.frames(times_s, shots, sensor, samples, blind)]
    truth = rooms.flight(times_s)
    return steps, slam.finish(), relative(truth[0], truth), DOWN @ truth[0, :3, :3]


def misses_m(poses, truth):
    return np.linalg.norm(poses[..., :3, 3] - truth[..., :3, 3], axis=-1)


@pytest.mark.parametrize(
    ("sensor", "start"), [("one", 0), ("one", 18), ("stereo", 18), ("depth", 0)], ids=lambda value: str(value)
)
def test_metres_gravity_velocity_and_biases_are_found_from_rest_or_in_motion(flown, sensor, start):
    steps, path, truth, down = fly(flown, sensor, slice(start, None))
    assert (path.scale, steps[-1].is_metric, path.notes) == ("metres", True, ())
    assert misses_m(path.world_from_camera, truth).max() < 0.03
    assert np.degrees(np.arccos(path.gravity @ down)) < 0.5
    assert np.degrees(np.arccos(steps[-1].gravity @ down)) < 1
    assert path.imu["gyro_bias"] == pytest.approx(rooms.GYRO_BIAS, abs=0.002)
    first, before, after = rooms.flight(np.array([flown[0][start], 4.899, 4.901]))
    velocity = (after - before)[:3, 3] / 0.002 @ first[:3, :3]
    assert path.velocities_m_s[-1] == pytest.approx(velocity, abs=0.04)
    assert steps[-1].velocity_m_s == pytest.approx(velocity, abs=0.08)


def test_one_camera_at_rest_knows_gravity_and_claims_no_metres(flown):
    at_rest = np.arange(-25, 0) / 10, flown[1][:1] * 25
    _, path, _, down = fly(at_rest, "one", samples=rooms.imu_samples(-2.6, 0))
    assert path.scale == "arbitrary"
    assert np.degrees(np.arccos(path.gravity @ down)) < 1


@pytest.mark.parametrize("sensor", ["one", "depth"])
def test_a_blind_second_is_carried_by_the_imu(flown, sensor):
    steps, path, truth, _ = fly(flown, sensor, blind=range(42, 52))
    assert path.states[41:54].tolist() == ["tracked", *["lost"] * 10, "tracked", "tracked"]
    assert misses_m(path.world_from_camera, truth).max() < 0.04
    miss_m = misses_m(steps[51].world_from_camera, truth[51])
    assert miss_m < 3 * np.sqrt(np.trace(steps[51].covariance[:3, :3])) < 0.5


def test_an_imus_clock_is_measured(flown):
    _, path, truth, _ = fly(flown, "one", samples=rooms.imu_samples(-1.1, 5, offset_s=-0.03))
    assert path.imu["time_offset_s"] == pytest.approx(-0.03, abs=0.004)
    assert misses_m(path.world_from_camera, truth).max() < 0.04


@pytest.mark.parametrize(
    ("gains", "cause"),
    [([57.3] * 3 + [1] * 3, "rad/s"), ([-1, -1, 1] * 2, "camera_from_imu"), ([1] * 3 + [0.102] * 3, "m/s²")],
    ids=["degrees", "turned", "in g"],
)
def test_a_faulty_imu_is_named_and_does_no_harm(flown, gains, cause):
    _, path, truth, _ = fly(flown, "depth", slice(18, 38), SAMPLES * [1, *gains])
    assert cause in path.notes[0]
    assert (path.gravity, path.imu) == (None, None)
    assert misses_m(path.world_from_camera, truth).max() < 0.03


def test_a_saved_map_keeps_gravity_and_an_imu_helps_to_localise_in_it(flown):
    _, first, truth, down = fly(flown, "depth", slice(18, 45))
    steps, path, _, _ = fly(flown, "one", slice(24, 45), blind=range(14, 18), map=first.map, localise=True)
    assert np.degrees(np.arccos(steps[0].gravity @ down)) < 1
    assert misses_m(path.world_from_camera, truth[6:]).max() < 0.04


def test_a_level_world_has_z_up_and_needs_gravity(flown):
    steps, path, truth, down = fly(flown, "depth", slice(18, 45), world="level")
    heights_m = -truth[:, :3, 3] @ down
    assert path.world_from_camera[:, 2, 3] == pytest.approx(heights_m, abs=0.02)
    assert steps[-1].world_from_camera[2, 3] == pytest.approx(heights_m[-1], abs=0.03)
    assert np.abs(path.points[:, 2]).max() < 2.4
    assert path.map.arrays["world_from_camera"][0] == pytest.approx(path.world_from_camera[0], abs=0.01)
    with pytest.raises(TiepointError, match="needs gravity"):
        Slam(CAMERA, world="level")
