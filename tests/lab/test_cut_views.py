import json

import cv2
import numpy as np
import pytest

from tiepoint.core.errors import TiepointError
from tiepoint.io.images import write_image
from tiepoint.lab.demo.render import photo
from tiepoint.lab.pipeline.cut_views import write_cut_views
from tiepoint.sources.factory import open_source


def test_the_right_view_is_the_left_ones_scene_three_frames_early_under_the_true_homography(tmp_path):
    scene = cv2.resize(photo("astronaut"), (640, 400))
    for number in range(5):
        write_image(tmp_path / f"fixed/{number}.png", np.roll(scene, 20 * number, axis=0))
    write_cut_views(tmp_path / "rig", open_source(tmp_path / "fixed", fps=10))
    frames = list(open_source([tmp_path / "rig/left.mp4", tmp_path / "rig/right.mp4"]))
    assert len(frames) == 2
    left, right = frames[0].views
    truth = np.array(json.loads((tmp_path / "rig/truth.json").read_text())["left_from_right"])
    placed = cv2.warpPerspective(right, truth, (640, 400))
    inside = np.s_[40:340, 260:560]
    assert np.abs(left - scene[:, :400].astype(float)).mean() < 5
    assert np.abs(placed[inside] - 0.85 * np.roll(scene, 60, axis=0)[inside]).mean() < 5
    with pytest.raises(TiepointError, match="needs over 3 frames"):
        write_cut_views(tmp_path / "short", open_source(tmp_path / "fixed", frames="0:3"))
