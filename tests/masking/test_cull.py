import shutil

import numpy as np
import pytest
from evo.core import metrics, sync
from evo.tools import file_interface

from tiepoint.api import CullSettings, cull
from tiepoint.core.detections import Detections
from tiepoint.core.pixels import sample
from tiepoint.evaluation.truth import find_true_poses
from tiepoint.features import orb
from tiepoint.masking.methods import METHODS
from tiepoint.papers.depth_clusters import cull_by_depth
from tiepoint.sources.layouts import open_footage
from tiepoint.sources.tum import read_motion_masks

BOX = np.array([[20.0, 10, 80, 90]])
GRID = np.indices((25, 25)).reshape(2, -1).T * 4.0


def layered_scene():
    """A person at 2 m, behind a desk at 1 m and before a wall at 4 m."""
    depth_m = np.full((100, 100), 4.0)
    depth_m[15:85, 35:65] = 2
    depth_m[75:] = 1
    return depth_m + np.random.default_rng(0).normal(0, 0.03, depth_m.shape)


def is_person(depth_m):
    return np.abs(sample(depth_m, GRID) - 2) < 0.5


def test_the_cluster_at_the_centre_goes_and_nearer_and_farther_ones_stay():
    depth_m = layered_scene()
    assert (cull_by_depth(GRID, depth_m, BOX) == is_person(depth_m)).all()


def test_a_centre_without_depth_takes_the_depth_around_it():
    depth_m = layered_scene()
    depth_m[42:58, 42:58] = 0
    assert (cull_by_depth(GRID, depth_m, BOX) == is_person(depth_m)).all()


def test_a_box_that_holds_only_the_person_is_not_shared_out_among_the_components():
    depth_m = layered_scene()
    tight = np.array([[36.0, 16, 64, 72]])
    assert cull_by_depth(GRID, depth_m, tight).sum() == 8 * 15


def test_too_few_depths_to_cluster_are_all_culled():
    assert cull_by_depth(np.array([[50.0, 50], [25, 20], [5, 5]]), layered_scene(), BOX).tolist() == [
        True,
        True,
        False,
    ]


def test_culling_keeps_a_walker_from_dragging_the_camera_along(room):
    footage, truth, extract = open_footage(room), find_true_poses(room), orb.extractor(1000)
    errors = {}
    for method in ("paper", "none"):
        culler = METHODS[method].make(footage.camera, CullSettings())
        for frame, (_, mask) in zip(footage.frames(), read_motion_masks(room), strict=True):
            rows, columns = np.nonzero(mask)
            box = np.array([[columns.min(), rows.min(), columns.max(), rows.max()]], np.float32)
            found = Detections(box, np.ones(1), np.array(["person"], object))
            culled = culler.step(frame.time, frame.image, frame.depth_m, extract(frame.image), found)
        errors[method] = np.linalg.norm(culled.world_from_camera[:3, 3] - truth.positions[-1])
    assert errors["paper"] < 0.04 < 0.1 < errors["none"]


def test_a_blank_frame_is_lost_and_the_next_is_found_again(room):
    footage, extract = open_footage(room), orb.extractor(1000)
    culler, frame = METHODS["none"].make(footage.camera, CullSettings()), footage.frame(0)
    steps = [
        culler.step(n / 30, i, frame.depth_m, extract(i), None)
        for n, i in enumerate([frame.image, 0 * frame.image, frame.image])
    ]
    assert [step.tracked for step in steps] == [True, False, True]
    assert steps[-1].world_from_camera == pytest.approx(np.eye(4), abs=1e-4)


def test_the_papers_rule_meets_its_figures_on_crowd(samples, models, tmp_path):
    crowd = samples / "tum/rgbd_bonn_crowd"
    result = cull(
        crowd, tmp_path, method="paper", settings=CullSettings().changed(detector={"model": models["ssd"]})
    )
    scores = result["scores"]
    assert scores["moving_culled"] >= 0.85
    assert scores["static_kept"] >= 0.95
    assert scores["ate_m"] <= 0.06
    assert result["detector"].startswith("ssd_mobilenet")

    files = crowd / "groundtruth.txt", tmp_path / "trajectory.txt"
    truth, estimate = sync.associate_trajectories(
        *map(file_interface.read_tum_trajectory_file, files), max_diff=0.02
    )
    estimate.align(truth)
    ape = metrics.APE()
    ape.process_data((truth, estimate))
    assert estimate.num_poses == 340
    assert scores["ate_m"] == pytest.approx(ape.get_statistic(metrics.StatisticsType.rmse), rel=1e-4)


def test_the_result_is_the_same_without_the_truth(room, models, tmp_path):
    shutil.copytree(room, tmp_path / "blind", ignore=shutil.ignore_patterns("groundtruth.txt", "moving"))
    settings = CullSettings().changed(detector={"model": models["yolox"]})
    seen = cull(room, tmp_path / "a", settings=settings, frames="2:7", video=True)["scores"]
    blind = cull(tmp_path / "blind", tmp_path / "b", settings=settings, frames="2:7")["scores"]
    assert set(seen) - set(blind) == {"moving_culled", "static_kept", "ate_m", "step_error_deg"}
    for file in ("keypoints.parquet", "trajectory.txt"):
        assert (tmp_path / "a" / file).read_bytes() == (tmp_path / "b" / file).read_bytes()
    assert len(list(open_footage(tmp_path / "a/annotated.mp4").frames())) == 5
