"""Culling while the camera really moves, among things whose outlines are known."""

import cv2
import numpy as np
import pytest

from tiepoint import Camera, Detections, Frame, Masker, Slam
from tiepoint.core.pixels import sample
from tiepoint.core.poses import Trajectory, from_vector
from tiepoint.evaluation.trajectory import score_trajectory
from tiepoint.evaluation.truth import find_true_poses
from tiepoint.lab.demo.render import Panel, photo, render
from tiepoint.sources.factory import open_source


def boxes(masks, label):
    corners = [
        [x, y, x + w, y + h] for x, y, w, h in (cv2.boundingRect(m.view(np.uint8)) for m in masks) if w
    ]
    return Detections(corners, [1] * len(corners), [label] * len(corners))


def test_real_walkers_in_front_of_a_fast_turn_are_culled(samples):
    """Bonn's walkers are cut out by their depth, and put at a third of it into fr1_rpy."""
    room = open_source(samples / "tum/rgbd_dataset_freiburg1_rpy", frames=":40")
    crowd = open_source(samples / "tum/rgbd_bonn_crowd", frames="120:160")
    slam = Slam(room.camera, Masker())
    on_walkers, elsewhere = [], []
    for frame, other in zip(room, crowd, strict=True):
        near = ((other.depth_m > 0) & (other.depth_m < 1.8)).view(np.uint8)
        near[400:] = 0  # The floor.
        count, labels, stats, _ = cv2.connectedComponentsWithStats(near)
        people = [labels == n for n in range(1, count) if stats[n, cv2.CC_STAT_AREA] > 5000]
        walkers = np.any([np.zeros_like(near), *people], axis=0)
        image = np.where(walkers[..., None], other.image, frame.image)
        depth_m = np.where(walkers, other.depth_m / 3, frame.depth_m)
        found = [boxes(people, "person")] if frame.index % 10 == 0 else None
        culled = slam.step(Frame(frame.time_s, [image], depth_m, detections=found)).culled
        own = ~culled.topped_up
        outlined = cv2.dilate(walkers.view(np.uint8), np.ones((15, 15)))
        on_walkers += culled.dynamic[own & sample(walkers, culled.xy)].tolist()
        elsewhere += culled.dynamic[own & (sample(outlined, culled.xy) == 0)].tolist()
    path = slam.finish()
    estimate = Trajectory(path.world_from_camera, times=path.times_s)
    assert len(on_walkers) > 1000
    assert np.mean(on_walkers) > 0.88
    assert np.mean(elsewhere) < 0.05
    assert path.tracked.mean() > 0.9
    assert score_trajectory(estimate, find_true_poses(room.paths[0]), "rigid")["ate_m"] < 0.02


@pytest.mark.parametrize("shifts_m", [[0], [0, 0.5]])
def test_a_van_that_drives_ahead_is_masked_and_a_parked_one_is_not(shifts_m):
    camera = Camera(fx=360, fy=360, cx=319.5, cy=119.5)
    grass, wall = (
        cv2.resize(photo(name), (128, 128), interpolation=cv2.INTER_AREA) for name in ("grass", "coffee")
    )
    street = [
        Panel(grass, (-60, 1.5, -20), (120, 0, 0), (0, 0, 120), repeats=14),
        *(Panel(wall, (x, -6, -20), (0, 0, 90), (0, 7.5, 0), repeats=3) for x in (-7, 7)),
    ]
    slam = Slam(camera.changed(right=camera.changed(translation_m=(-0.5, 0, 0))), Masker())
    for number in range(8):
        driving = Panel(photo("astronaut"), (-4, -1, 10 + 0.5 * number), (2.5, 0, 0), (0, 2.5, 0))
        parked = Panel(photo("astronaut"), (2, -1, 13), (2.5, 0, 0), (0, 2.5, 0))
        poses = [from_vector([shift, 0, 0.5 * number, 0, 0, 0]) for shift in shifts_m]
        images, _, seen = zip(
            *(render([driving, parked, *street], camera, p, (640, 240)) for p in poses), strict=True
        )
        found = [boxes([seen[0] == 0, seen[0] == 1], "truck")] if number % 5 == 0 else None
        result = slam.step(Frame(number / 10, list(images), detections=found))
    assert result.tracked
    assert result.culled.moving[seen[0] == 0].mean() > 0.9
    assert result.culled.moving[seen[0] == 1].mean() < 0.1
