import shutil

import numpy as np
import pytest
from evo.core import metrics, sync
from evo.tools import file_interface

from tiepoint import Frame, Masker, Slam
from tiepoint.api import CullSettings, cull
from tiepoint.core.detections import Detections
from tiepoint.core.pixels import sample
from tiepoint.evaluation.cull_scores import MotionMasks
from tiepoint.papers.depth_clusters import cull_by_depth as mask_by_depth
from tiepoint.sources.factory import open_source

BOX = np.array([[20.0, 10, 80, 90]])
GRID = np.indices((25, 25)).reshape(2, -1).T * 4.0


def layered_scene():
    """A person at 2 m, behind a desk at 1 m and before a wall at 4 m."""
    depth_m = np.full((100, 100), 4.0)
    depth_m[15:85, 35:65] = 2
    depth_m[75:] = 1
    return depth_m + np.random.default_rng(0).normal(0, 0.03, depth_m.shape)


def cull_by_depth(xy, depth_m, boxes):
    return sample(mask_by_depth(xy, depth_m, boxes), xy)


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


def test_the_rule_keeps_a_walker_out_of_the_map(room):
    source = open_source(room)
    masks = MotionMasks(source)
    on_walker = {}
    for method in ("paper", "none"):
        slam = Slam(source.camera, Masker(method=method))
        frame = next(iter(source))
        walker = masks.at(frame.time_s) == 255
        rows, columns = np.nonzero(walker)
        found = Detections([[columns.min(), rows.min(), columns.max(), rows.max()]], [1], ["person"])
        result = slam.step(Frame(0, frame.images, frame.depth_m, detections=[found]))
        on_walker[method] = sample(walker, result.landmarks_xy).sum()
    assert on_walker["paper"] < 0.1 * on_walker["none"]


def test_a_blank_frame_is_lost_and_the_next_is_found_again(room):
    source = open_source(room)
    slam = Slam(source.camera, Masker(method="none"))
    frame = next(iter(source))
    images = [frame.image, 0 * frame.image, frame.image]
    steps = [slam.step(Frame(n / 30, [image], frame.depth_m)) for n, image in enumerate(images)]
    assert [step.state for step in steps] == ["tracked", "lost", "tracked"]
    assert steps[-1].world_from_camera == pytest.approx(np.eye(4), abs=1e-3)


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
    assert len(list(open_source(tmp_path / "a/annotated.mp4"))) == 5
