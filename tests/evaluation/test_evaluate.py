import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy.spatial.transform import Rotation

from tiepoint.api import TiepointError, evaluate
from tiepoint.core.poses import Trajectory, from_vector
from tiepoint.evaluation.trajectory import score_trajectory
from tiepoint.evaluation.truth import find_true_poses
from tiepoint.io.tables import TableWriter
from tiepoint.io.trajectories import read_trajectory, write_kitti

POSES = from_vector(np.random.default_rng(0).normal([0, 0, 0.3, 0, 0, 0], 0.03, (200, 6)).cumsum(axis=0))
TIMES = 1.4e9 + np.arange(200) / 10
MARKER = from_vector([0, 0, 0, 1.2, -1.2, 1.2])


def tum(poses=POSES, times=TIMES):
    return np.column_stack([times, poses[:, :3, 3], Rotation.from_matrix(poses[:, :3, :3]).as_quat()])


def kitti(poses):
    return poses[:, :3].reshape(-1, 12)


@pytest.fixture
def score(tmp_path, monkeypatch):
    monkeypatch.setattr("tiepoint.commands.evaluate.save_plots", lambda *_: None)

    def run(estimate, truth, header="", **options):
        np.savetxt(tmp_path / "a.txt", estimate, "%.9f")
        np.savetxt(tmp_path / "b.csv", truth, "%.9f", ",", header=header)
        return evaluate(tmp_path / "a.txt", tmp_path / "b.csv", tmp_path / "out", **options)["scores"]

    return run


def test_the_fitted_scale_the_median_and_the_maximum_are_reported(score):
    halved = tum() * [1, 0.5, 0.5, 0.5, 1, 1, 1, 1]
    assert score(halved, tum(), align="similarity")["fitted_scale"] == pytest.approx(2)
    bumped = tum()
    bumped[50, 1] += 3
    scores = score(bumped, tum(), align="none")
    assert (scores["median_error_m"], scores["max_error_m"]) == pytest.approx((0, 3), abs=1e-5)


def test_bare_rows_pair_with_the_truths_start_when_their_turns_show_it(score):
    assert score(kitti(POSES[:40]), kitti(POSES))["ate_m"] < 1e-6


@pytest.mark.parametrize("rows", [np.s_[100:130], np.s_[1:60], np.s_[::4], np.s_[:100:2]])
def test_other_bare_rows_are_refused(score, rows):
    with pytest.raises(TiepointError, match="need times, or else frame numbers"):
        score(kitti(POSES[rows]), kitti(POSES))


def test_a_runs_own_rows_take_their_frames_from_its_table(tmp_path):
    own = np.linalg.inv(POSES[100]) @ POSES[100:130]
    with TableWriter(tmp_path / "poses.parquet", "poses", {}) as table:
        table.add(frame=np.arange(100, 130), time=TIMES[100:130], world_from_camera=own, tracked=True)
    write_kitti(tmp_path / "poses.txt", Trajectory(own))
    write_kitti(tmp_path / "truth.txt", Trajectory(POSES))
    result = evaluate(tmp_path / "poses.txt", tmp_path / "truth.txt", tmp_path / "out", align="none")
    assert result["scores"]["ate_m"] < 1e-6


@pytest.mark.parametrize("truth", [tum(POSES @ MARKER), tum()[:, :4], tum() * ([1] * 4 + [0] * 4)])
def test_no_rotation_error_is_stated_against_a_marker_or_positions_alone(score, truth):
    scores = score(tum(), truth)
    assert scores["ate_m"] < 1e-6
    assert not {"step_error_m", "step_error_deg", "drift_pct"} & scores.keys()
    with pytest.raises(TiepointError, match=r"rotations.*align='rigid'"):
        score(tum(), truth, align="none")


def test_a_noisy_estimate_keeps_its_rotation_error(score):
    noise = from_vector(np.random.default_rng(1).normal(0, 0.1, (200, 6)))
    assert score(tum(POSES @ noise), tum())["step_error_deg"] == pytest.approx(14, rel=0.15)


def test_a_quaternion_with_w_first_is_read_by_its_header_or_else_refused(score):
    truth = tum()[:, [0, 1, 2, 3, 7, 4, 5, 6]]
    assert score(tum(), truth, "time,px,py,pz,qw,qx,qy,qz")["step_error_deg"] < 1e-4
    with pytest.raises(TiepointError, match="w first"):
        score(tum(), truth)


@pytest.mark.parametrize(
    ("times", "cause"),
    [
        (TIMES, r"1400000000\.000 to 1400000019\.900 s against 0\.000 to 19\.900 s"),
        (np.arange(200), "look like"),
    ],
)
def test_clocks_that_do_not_meet_are_named(score, times, cause):
    with pytest.raises(TiepointError, match=cause):
        score(tum(times=times), tum(times=TIMES - TIMES[0]))


@settings(derandomize=True, deadline=None, max_examples=30, database=None)
@given(
    columns=st.permutations(range(8)),
    rows=st.permutations(range(6)),
    unit=st.sampled_from([("s", 1), ("ms", 1e3), ("us", 1e6), ("ns", 1e9)]),
    separator=st.sampled_from([" ", ",", ", ", "\t", ";"]),
)
def test_named_columns_read_the_same_in_any_order_and_unit(tmp_path_factory, columns, rows, unit, separator):
    names = np.array([f"Timestamp [{unit[0]}]", "tx", "ty", "tz", "q_x", "q_y", "q_z", "q_w"])
    table = tum(POSES[:6], np.arange(6) / 10 * unit[1])[rows][:, columns]
    path = tmp_path_factory.mktemp("poses") / "poses.csv"
    np.savetxt(path, table, "%.9f", separator, header=separator.join(names[columns]))
    read = read_trajectory(path)
    assert read.times == pytest.approx(np.arange(6) / 10)
    assert read.world_from_camera == pytest.approx(POSES[:6], abs=1e-6)


def test_eurocs_truth_is_carried_from_the_body_to_the_camera(samples):
    truth = find_true_poses(samples / "euroc/V1_01_easy")
    body = Rotation.from_quat([0.069433, -0.824237, -0.106942, -0.551702], scalar_first=True)
    expected = body.apply([-0.02164, -0.064677, 0.009811]) + np.array([0.878895, 2.1834, 0.948427])
    assert truth.times[0] == pytest.approx(1403715273.262143, abs=1e-5, rel=0)
    assert truth.positions[0] == pytest.approx(expected, abs=1e-4)


def test_kittis_inertial_unit_becomes_the_cameras_path_in_metres(tmp_path):
    """A car heads north, by a thousandth of a degree a frame."""
    data = tmp_path / "drive/oxts/data"
    data.mkdir(parents=True)
    for frame in range(2):
        np.savetxt(data / f"{frame:010}.txt", [[49 + frame / 1000, 8, 100, 0, 0, np.pi / 2, *[0] * 24]])
    (tmp_path / "calib_imu_to_velo.txt").write_text("R: 1 0 0 0 1 0 0 0 1\nT: -0.8 0.3 -0.8\n")
    (tmp_path / "calib_velo_to_cam.txt").write_text("R: 0 -1 0 0 0 -1 1 0 0\nT: 0 -0.08 -0.27\n")
    (tmp_path / "calib_cam_to_cam.txt").write_text("R_rect_00: 1 0 0 0 1 0 0 0 1\n")
    first, second = find_true_poses(tmp_path / "drive").world_from_camera
    assert np.linalg.solve(first, second)[:3, 3] == pytest.approx([0, 0, 111.32], abs=0.01)


def test_an_estimate_that_turns_the_wrong_way_by_too_little_keeps_its_rotation_error(score):
    true, poor = (from_vector(np.outer(np.arange(200), [0, 0, 0.5, 0, yaw, 0])) for yaw in (0.005, -0.001))
    assert score(tum(poor), tum(true))["step_error_deg"] == pytest.approx(np.degrees(0.006), rel=0.01)


def test_box_files_are_told_from_poses(samples, tmp_path):
    otb = samples / "otb/Deer/groundtruth_rect.txt"
    assert evaluate(otb, otb, tmp_path / "otb")["scores"]["mean_overlap"] == 1
    mot = tmp_path / "mot.txt"
    mot.write_text("".join(f"{frame},7,10,20,30,40,1,-1,-1,-1\n" for frame in range(1, 5)))
    assert evaluate(mot, mot, tmp_path / "mot")["scores"]["idf1"] == 1


def test_a_run_with_made_up_times_is_paired_by_its_rows(tmp_path):
    frames = np.arange(10, 40)
    with TableWriter(tmp_path / "poses.parquet", "poses", {"is_timed": False}) as table:
        table.add(frame=frames, time=frames / 30, world_from_camera=POSES[frames], tracked=True)
    write_kitti(tmp_path / "poses.txt", Trajectory(POSES[frames]))
    for truth in (tum(POSES[frames], frames / 10), kitti(POSES[frames])):
        np.savetxt(tmp_path / "truth.txt", truth)
        scores = evaluate(tmp_path / "poses.txt", tmp_path / "truth.txt", tmp_path / "out")["scores"]
        assert (scores["paired_share"], scores["ate_m"]) == pytest.approx((1, 0), abs=1e-6)


def test_an_estimate_of_positions_alone_is_scored(score):
    assert score(tum()[:, :4], tum())["ate_m"] < 1e-6


def test_bonns_marker_is_known_however_short_the_run(samples):
    truth = find_true_poses(samples / "tum/rgbd_bonn_crowd")
    estimate = Trajectory(truth.world_from_camera[:3], times=truth.times[:3])
    assert "step_error_deg" not in score_trajectory(estimate, truth, "rigid")


def test_an_unsynchronised_drives_readings_are_taken_at_its_frames_times(tmp_path):
    """A car heads north at 11.132 m/s. Its unit reads a hundred times a second, from 0.2 s before frame 0."""
    drive = tmp_path / "drive_extract"
    (drive / "oxts/data").mkdir(parents=True)
    (drive / "image_00/data").mkdir(parents=True)
    for row in range(60):
        np.savetxt(drive / f"oxts/data/{row:010}.txt", [[49 + row * 1e-6, 8, 100, 0, 0, 0, *[0] * 24]])
    for name, times_s in ("oxts", np.arange(60) / 100), ("image_00", 0.203 + np.arange(3) / 10):
        (drive / name / "timestamps.txt").write_text(
            "".join(f"2011-09-26 13:02:{10 + t:.9f}\n" for t in times_s)
        )
    truth = find_true_poses(drive / "image_00/data")
    assert truth.frames.tolist() == [0, 1, 2]
    assert truth.positions[:, 1] == pytest.approx(11.132 * np.array([0.203, 0.303, 0.403]), abs=1e-3)


@pytest.mark.parametrize(
    ("sequence", "left", "right", "baseline_m"),
    [
        ("euroc/V1_01_easy", "mav0/cam0", "mav0/cam1/data", 0.11),
        ("kitti-odometry/sequences/06", "image_0", "image_1", 0.537),
    ],
)
def test_a_cameras_own_folder_finds_that_cameras_truth(samples, sequence, left, right, baseline_m):
    whole, first, second = (find_true_poses(samples / sequence / part) for part in ("", left, right))
    assert np.array_equal(first.world_from_camera, whole.world_from_camera)
    offset_m = np.linalg.solve(first.world_from_camera[3], second.world_from_camera[3])[:3, 3]
    assert offset_m == pytest.approx([baseline_m, 0, 0], abs=2e-3)


@pytest.mark.parametrize(("sequence", "mota"), [("MOT17-02", 0), ("MOT20-01", 1)])
def test_a_box_on_a_pram_is_a_fault_but_in_mot20(tmp_path, sequence, mota):
    truth = tmp_path / sequence / "gt/gt.txt"
    truth.parent.mkdir(parents=True)
    truth.write_text("1,1,10,10,20,40,1,1,1\n1,2,90,10,20,40,0,6,1\n")
    (tmp_path / "mot.txt").write_text("1,1,10,10,20,40,1,-1,-1,-1\n1,2,90,10,20,40,1,-1,-1,-1\n")
    assert evaluate(tmp_path / "mot.txt", truth, tmp_path / "out")["scores"]["mota"] == mota
