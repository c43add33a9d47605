from itertools import pairwise

import numpy as np
import pytest
import yaml
from media import BagWriter, numbered, read_until_fault
from scipy.spatial.transform import Rotation

import tiepoint as tp
from tiepoint.core.poses import rigid
from tiepoint.io.images import write_image

START_S = 1_700_000_000
FRAMES_S = START_S + np.arange(6) / 10
TIMES_S = START_S - 0.4975 + np.arange(300) / 200
SAMPLES = np.column_stack([TIMES_S, np.outer(TIMES_S - START_S, [0.1, 0.2, 0.3]), np.zeros((300, 3))])
SAMPLES[:, 4:] = np.outer(TIMES_S - START_S, [1, 0, 0]) + np.array([0, -9.8, 0])
CAMERA_FROM_IMU = rigid(Rotation.from_rotvec([0.3, -0.2, 1.5]).as_matrix(), np.array([0.05, -0.02, 0.01]))
IMU_FROM_CAMERA = np.linalg.inv(CAMERA_FROM_IMU)
LENS = {"fx": 60, "fy": 60, "cx": 31.5, "cy": 23.5}
KALIBR_LENS = {"intrinsics": list(LENS.values()), "camera_model": "pinhole", "resolution": [64, 48]}
KALIBR_NOISE = {"gyroscope_noise_density": 0.001, "accelerometer_random_walk": 0.004}


def save(path, content):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(yaml.safe_dump(content))
    return path


def walk(folder, samples=SAMPLES, is_mounted=True, header=""):
    for number, time_s in enumerate(FRAMES_S):
        write_image(folder / f"{time_s:.3f}.png", numbered(number))
    np.savetxt(folder / "imu.csv", samples, "%.6f", ",", header=header)
    save(
        folder / "camera.yaml",
        LENS | {"imu": {"camera_from_imu": CAMERA_FROM_IMU.tolist()} if is_mounted else {}},
    )
    return folder


def assert_gives_each_sample_once(source, offset_s=0):
    frames = list(source)
    assert source.notes == []
    for before, frame in pairwise(frames):
        times_s = TIMES_S - offset_s
        expected = SAMPLES[(times_s > before.time_s) & (times_s <= frame.time_s)]
        assert frame.imu == pytest.approx(expected, abs=1e-5, rel=0)
    assert len(frames) == len(FRAMES_S)


def test_a_euroc_flight_gives_its_imu_also_with_another_lens(tmp_path):
    """Its body is neither the camera nor the IMU."""
    body_from_imu = rigid(Rotation.from_rotvec([0, 1, 0]).as_matrix(), np.array([0.1, 0, 0]))
    for number, time_s in enumerate(FRAMES_S):
        write_image(tmp_path / f"mav0/cam0/data/{round(time_s * 1000)}000000.png", numbered(number))
    camera = KALIBR_LENS | {"T_BS": {"data": (body_from_imu @ IMU_FROM_CAMERA).ravel().tolist()}}
    save(tmp_path / "mav0/cam0/sensor.yaml", camera)
    save(
        tmp_path / "mav0/imu0/sensor.yaml", KALIBR_NOISE | {"T_BS": {"data": body_from_imu.ravel().tolist()}}
    )
    listing = tmp_path / "mav0/imu0/data.csv"
    np.savetxt(listing, SAMPLES * [1e9, *[1] * 6], ["%d"] + ["%.6f"] * 6, ",", header="timestamp [ns]")
    listing.write_text(listing.read_text()[:-30])  # The recorder was killed.
    for source in tp.open(tmp_path), tp.open(tmp_path / "mav0/cam0", camera="61,61,32,24"):
        assert np.array(source.camera.imu.camera_from_imu) == pytest.approx(CAMERA_FROM_IMU)
        assert (source.camera.imu.gyro_noise, source.camera.imu.accel_walk) == (0.001, 0.004)
        assert_gives_each_sample_once(source)


@pytest.mark.parametrize("kind", ["kalibr", "kalibr's two files", "orb-slam 2", "orb-slam 3"])
def test_other_tools_files_say_where_the_imu_is(tmp_path, kind):
    offset_s = 0
    if kind.startswith("kalibr"):
        offset_s = 0.02
        cam0 = KALIBR_LENS | {"T_cam_imu": CAMERA_FROM_IMU.tolist(), "timeshift_cam_imu": offset_s}
        camera = save(tmp_path / "run-camchain-imucam.yaml", {"cam0": cam0})
        if kind == "kalibr":
            save(tmp_path / "run-imu.yaml", {"imu0": KALIBR_NOISE})
        else:
            camera = f"{camera},{save(tmp_path / 'adis.yaml', KALIBR_NOISE)}"
    else:
        prefix, key = ("Camera", "Tbc") if kind == "orb-slam 2" else ("Camera1", "IMU.T_b_c1")
        content = {f"{prefix}.{name}": value for name, value in LENS.items()}
        content |= {
            key: {"data": IMU_FROM_CAMERA.ravel().tolist()},
            "IMU.NoiseGyro": 0.001,
            "IMU.AccWalk": 0.004,
        }
        camera = save(tmp_path / "settings.yaml", content)
    source = tp.open(walk(tmp_path / "a", is_mounted=False), camera=camera)
    imu = source.camera.imu
    assert np.array(imu.camera_from_imu) == pytest.approx(CAMERA_FROM_IMU)
    assert (imu.gyro_noise, imu.accel_walk, imu.time_offset_s) == (0.001, 0.004, offset_s)
    assert_gives_each_sample_once(source, offset_s)


def test_a_header_may_put_the_columns_in_another_order(tmp_path):
    samples = np.column_stack([SAMPLES[:, [4, 5, 6, 1, 2, 3, 0]], np.full(300, 21)])
    header = "acc_x,acc_y,acc_z,gyro_x,gyro_y,gyro_z,time,temperature"
    assert_gives_each_sample_once(tp.open(walk(tmp_path, samples, header=header)))


@pytest.mark.parametrize(
    ("spoilt", "options", "cause"),
    [
        ({"is_mounted": False}, {}, "nothing says where the IMU is mounted"),
        ({"samples": SAMPLES - [START_S, *[0] * 6]}, {}, "no samples in the frames' time"),
        ({"samples": SAMPLES + np.array([60, *[0] * 6])}, {}, "no samples in the frames' time"),
        ({"samples": SAMPLES / [1, 1, 1, 1, 9.8, 9.8, 9.8]}, {}, "must be in m/s²"),
        ({"samples": SAMPLES + np.array([0, 30, *[0] * 5])}, {}, "must be in rad/s"),
        ({"samples": SAMPLES[::20]}, {}, "10 samples a second"),
        ({"samples": SAMPLES[:, :4]}, {}, "has 4 values, not 7"),
        ({"samples": np.vstack([SAMPLES, SAMPLES])}, {}, "clock steps back"),
        ({}, {"fps": 10}, "no times on its clock"),
    ],
)
def test_an_unusable_imu_is_named_and_the_frames_come_without_it(tmp_path, spoilt, options, cause):
    source = tp.open(walk(tmp_path, **spoilt), **options)
    assert ([frame.imu for frame in source], source.camera.imu) == ([None] * 6, None)
    (note,) = source.notes
    assert cause in note and "imu.csv" in note
    assert tp.open(tmp_path, reads_imu=False).notes == []


def test_a_broken_mount_stops_no_job_that_needs_only_the_lens(tmp_path):
    save(walk(tmp_path) / "camera.yaml", LENS | {"imu": {"camera_from_imu": [1, 2, 3]}})
    source = tp.open(tmp_path)
    assert (source.camera.fx, "camera_from_imu has 3 values" in source.notes[0]) == (60, True)


def test_a_damaged_last_frame_does_not_cost_the_others_their_imu(tmp_path):
    max(walk(tmp_path).glob("*.png")).write_bytes(b"")
    frames, _ = read_until_fault(tp.open(tmp_path))
    assert [len(frame.imu) for frame in frames[1:]] == [20] * 4


def test_an_imu_that_stops_is_named_and_the_frames_go_on(tmp_path):
    source = tp.open(walk(tmp_path, SAMPLES[:120]))
    assert [len(frame.imu) for frame in source][1:] == [20, 0, 0, 0, 0]
    assert "stop or pause, first at 1700000000.10 s" in source.notes[0]


def record(path, topics, kind="ros1", is_linked=True):
    """`topics` gives the rows that each IMU topic holds."""
    with BagWriter(path, kind) as bag:
        bag.info("/cam/camera_info", 60)
        if is_linked:
            bag.link("base", "camera", 0.3)
            bag.link("base", "imu", pose=rigid(np.eye(3), np.array([0.3, 0, 0])) @ CAMERA_FROM_IMU)
        for number, time_s in enumerate(FRAMES_S):
            bag.image("/cam/image_raw", time_s, numbered(number))
        for topic, rows in topics.items():
            for row in rows:
                bag.imu(topic, row, "base" if "base" in topic else "imu")
    return path


HALVES = {
    "/cam/gyro/sample": SAMPLES * [1, 1, 1, 1, 0, 0, 0],
    "/cam/accel/sample": SAMPLES[::3] * [1, 0, 0, 0, 1, 1, 1],
}


@pytest.mark.parametrize(
    ("name", "kind", "topics"), [("a.bag", "ros1", {"/imu": SAMPLES}), ("a", "mcap", HALVES)]
)
def test_a_bags_imu_is_placed_by_its_static_transforms(tmp_path, name, kind, topics):
    source = tp.open(record(tmp_path / name, topics, kind))
    assert np.array(source.camera.imu.camera_from_imu) == pytest.approx(CAMERA_FROM_IMU)
    assert_gives_each_sample_once(source)


def test_a_bag_that_leaves_its_imu_open_names_what_is_missing(tmp_path):
    unlinked = record(tmp_path / "a.bag", {"/imu": SAMPLES}, is_linked=False)
    assert "/imu: nothing says where the IMU is mounted" in tp.open(unlinked).notes[0]
    two = record(tmp_path / "b.bag", {"/base/imu": SAMPLES * [1, *[2] * 6], "/cam/imu": SAMPLES})
    assert "name one with `topics`, from /base/imu, /cam/imu" in tp.open(two).notes[0]
    assert_gives_each_sample_once(tp.open(two, topics="/cam/imu"))


@pytest.mark.parametrize(
    ("samples", "cause"),
    [
        (SAMPLES[:, 1:], r"\(N, 7\)"),
        (SAMPLES[::-1], "order of time"),
        (SAMPLES * np.nan, "NaN"),
        ("x", r"\(N, 7\)"),
    ],
)
def test_a_frame_refuses_what_cannot_be_samples(samples, cause):
    with pytest.raises(tp.TiepointError, match=cause):
        tp.Frame(0.0, [numbered(0)], imu=samples)
