import pickle

import numpy as np
import pytest

import tiepoint as tp

WALL = np.random.default_rng(0).integers(0, 256, (120, 330), np.uint8)
LENS = {"fx": 300, "fy": 300, "cx": 159.5, "cy": 59.5}


def whole_wall(images):
    return [tp.Detections(np.array([[0.0, 0, 319, 119]]), np.array([0.9]), ["car"]) for _ in images]


@pytest.mark.parametrize("method", ["default", "paper", "plain"])
def test_a_matcher_can_be_sent_to_another_process_in_mid_run(method):
    frame = tp.Frame(0.0, [WALL[:, :-10], WALL[:, 10:]])
    pair = tp.Camera(**LENS, right=tp.Camera(**LENS, translation_m=(-0.1, 0, 0)))
    matcher = tp.StereoMatcher(pair, whole_wall, method=method)
    matcher.step(frame)
    found = pickle.loads(pickle.dumps(matcher)).step(tp.Frame(0.1, frame.images))
    assert np.median(found.left_xy[:, 0] - found.right_xy[:, 0]) == pytest.approx(10, abs=0.5)
