import json

import numpy as np
import pytest
from evo.core import metrics, sync
from evo.tools import file_interface

from tiepoint.api import evaluate
from tiepoint.core.poses import Trajectory, from_vector
from tiepoint.evaluation.matches import judge_stereo
from tiepoint.evaluation.tracking import score_boxes
from tiepoint.io.boxes import read_boxes
from tiepoint.io.trajectories import write_kitti, write_tum


def test_ate_reproduces_the_published_answer(samples, tmp_path):
    estimate, truth = (
        samples / f"reference/tum/walking_xyz-{name}.txt" for name in ("dynaslam", "groundtruth")
    )
    assert evaluate(estimate, truth, tmp_path)["scores"]["ate_m"] == pytest.approx(0.016314, abs=1e-6)


@pytest.mark.parametrize(
    ("file", "align", "percent", "degrees"),
    [
        ("00-first-1000", "none", 2.32084, np.degrees(0.0002226352) * 100),
        ("09-monocular", "similarity", 2.88411, 0.249056),
        ("10-monocular", "similarity", 3.29784, 0.304590),
    ],
)
def test_kitti_drift_reproduces_the_published_answers(samples, tmp_path, file, align, percent, degrees):
    estimate, truth = (
        samples / f"reference/kitti/{file}.txt",
        samples / f"kitti-odometry/poses/{file[:2]}.txt",
    )
    scores = evaluate(estimate, truth, tmp_path, align=align)["scores"]
    assert (scores["drift_pct"], scores["drift_deg_per_100m"]) == pytest.approx((percent, degrees), rel=1e-5)
    assert file != "00-first-1000" or scores["stretches"] == 319


@pytest.mark.parametrize(("name", "overlap"), [("Bird1", 0.09229), ("Bird2", 0.56707)])
def test_otb_overlap_reproduces_the_published_answers(samples, name, overlap):
    truth = read_boxes(samples / f"otb/{name}/groundtruth_rect.txt")
    [struck] = json.loads((samples / f"reference/otb/struck-{name}.json").read_text())
    boxes = np.array(struck["res"]) - [1, 1, 0, 0]
    boxes[0] = truth[0]
    assert score_boxes(boxes, truth)["mean_overlap"] == pytest.approx(overlap, abs=1e-5)


def test_success_needs_a_threshold_to_be_strictly_exceeded():
    box = np.array([[0.0, 0, 10, 10]])
    assert score_boxes(box, box)["success_auc"] == pytest.approx(20 / 21)
    assert score_boxes(box + np.array([30, 0, 0, 0]), box)["success_auc"] == 0


@pytest.mark.parametrize("layout", ["tum", "kitti"])
def test_evo_reads_our_trajectories_and_agrees(tmp_path, layout):
    random = np.random.default_rng(0)
    motion = random.normal(0, 0.1, (80, 6)).cumsum(axis=0)
    times = 1.3e9 + np.arange(80) / 30
    noisy = from_vector([1, 2, 3, 0.3, 0.2, 0.1]) @ from_vector(motion + random.normal(0, 0.02, motion.shape))
    write = write_tum if layout == "tum" else write_kitti
    write(tmp_path / "truth.txt", Trajectory(from_vector(motion), times=times))
    write(tmp_path / "estimate.txt", Trajectory(noisy, times=times + 0.004))
    ours = evaluate(tmp_path / "estimate.txt", tmp_path / "truth.txt", tmp_path / "out")["scores"]

    read = (
        file_interface.read_tum_trajectory_file if layout == "tum" else file_interface.read_kitti_poses_file
    )
    truth, estimate = read(tmp_path / "truth.txt"), read(tmp_path / "estimate.txt")
    assert estimate.check()[0]
    assert np.allclose(estimate.poses_se3, noisy, atol=1e-7)
    if layout == "tum":
        truth, estimate = sync.associate_trajectories(truth, estimate, max_diff=0.02)
    estimate.align(truth)
    for name, measure in {
        "ate_m": metrics.APE(),
        "step_error_m": metrics.RPE(),
        "step_error_deg": metrics.RPE(metrics.PoseRelation.rotation_angle_deg),
    }.items():
        measure.process_data((truth, estimate))
        assert ours[name] == pytest.approx(measure.get_statistic(metrics.StatisticsType.rmse), rel=1e-5)


def test_a_stereo_match_is_judged_by_the_true_disparities_around_it():
    disparity = np.zeros((20, 40))
    disparity[10, 30] = 12
    left = np.array([[31.0, 11], [30, 10], [30, 10], [5, 5]])
    right = left - [[10, 0], [20, 0], [12, 4], [3, 0]]
    errors, correct = judge_stereo(left, right, disparity)
    assert errors.tolist() == [2, 8, 0]
    assert correct.tolist() == [True, False, False]
