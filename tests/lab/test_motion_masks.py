import cv2
import numpy as np

import tiepoint as tp
from tiepoint.evaluation.truth import find_true_poses
from tiepoint.lab.pipeline.motion_masks import write_motion_masks

BONN_MOUNT = [-0.0113, 0.0111, -0.0098, -0.3889, 2.6784, -1.3281]


def derived(sequence, folder, mount=None):
    write_motion_masks(folder, tp.open(sequence), find_true_poses(sequence), mount)
    return {float(file.stem): cv2.imread(str(file), 0) for file in folder.iterdir()}


def test_derived_masks_agree_with_those_from_the_empty_room(samples, tmp_path):
    crowd = samples / "tum/rgbd_bonn_crowd"
    masks = derived(crowd, tmp_path, BONN_MOUNT)
    files = sorted((crowd / "moving").iterdir())
    ours = np.array([masks[float(file.stem)] for file in files])
    theirs = np.array([cv2.imread(str(file), 0) for file in files])
    for label, opposite in ((255, 0), (0, 255)):
        assert (ours[theirs == label] == label).mean() > 0.8
        assert (ours[theirs == label] == opposite).mean() < 0.005


def test_a_fast_turn_in_a_static_room_shows_no_motion(samples, tmp_path):
    masks = np.array(list(derived(samples / "tum/rgbd_dataset_freiburg1_rpy", tmp_path).values()))
    assert (masks == 255).mean() < 0.005
    assert (masks == 0).mean() > 0.5
