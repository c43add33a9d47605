import cv2
import numpy as np
import pytest

from tiepoint import Frame, Tracker
from tiepoint.api import track
from tiepoint.evaluation.true_boxes import find_true_boxes
from tiepoint.io.video import write_video
from tiepoint.lab.demo.render import photo
from tiepoint.papers.meanshift import Meanshift
from tiepoint.sources.factory import open_source
from tiepoint.tracking.settings import MeanshiftSettings


def two_tone_disc(x, y):
    image = cv2.circle(np.full((120, 160, 3), 200, np.uint8), (x, y), 15, (0, 0, 200), -1)
    return cv2.circle(image, (x, y), 7, (200, 0, 0), -1)


def test_meanshift_climbs_to_the_target():
    centre = np.array([60.0, 60])
    meanshift = Meanshift(
        two_tone_disc(60, 60), centre, np.array([31, 31]), MeanshiftSettings(converged_px=0.05)
    )
    climb = meanshift.climb(two_tone_disc(70, 54), centre)
    assert climb.path[-1] == pytest.approx([70, 54], abs=1)
    assert climb.similarity > 0.98


def test_keypoints_carry_the_box_over_a_jump_that_loses_plain_meanshift():
    frames = [np.full((300, 500, 3), 120, np.uint8) for _ in range(2)]
    frames[0][100:190, 40:130] = frames[1][130:220, 300:390] = photo("astronaut")[70:160, 180:270]
    tracks = {}
    for method in ("paper", "meanshift"):
        tracker = Tracker(method=method)
        tracker.add(Frame(0.0, frames[:1]), (40, 100, 90, 90))
        tracks[method] = tracker.step(Frame(0.1, frames[1:]))
    assert tracks["paper"].boxes[0] == pytest.approx([300, 130, 90, 90], abs=1)
    assert tracks["paper"].iterations[0] <= 2
    assert tracks["meanshift"].boxes[0, 0] < 100


def test_a_video_gives_one_1_based_row_for_each_frame(bird, tmp_path):
    write_video(tmp_path / "flight.mp4", ((frame.time_s, frame.image) for frame in open_source(bird)))
    truth = find_true_boxes(bird)
    track(tmp_path / "flight.mp4", tmp_path / "out", box=truth[0], method="fast", video=True)
    rows = np.loadtxt(tmp_path / "out/boxes.txt", delimiter=",")
    assert rows[0].tolist() == [21, 151, 80, 56]
    assert rows - [1, 1, 0, 0] == pytest.approx(truth, abs=12)  # A fifth of its height; it flies 200 px.


def test_a_later_start_is_scored_against_its_own_frames(bird, tmp_path):
    scores = track(bird, tmp_path, box=find_true_boxes(bird)[5], method="fast", frames="5:")["scores"]
    assert (scores["frames"], scores["precision_20px"]) == (7, 1)


def test_surf_meanshift_needs_fewer_iterations_on_a_real_bird(samples, tmp_path):
    mallard = samples / "davis/JPEGImages/480p/mallard-fly"
    box = find_true_boxes(mallard)[0]
    paper, plain = (track(mallard, tmp_path, box=box, method=m)["scores"] for m in ("paper", "meanshift"))
    assert paper["iterations"] < plain["iterations"]
