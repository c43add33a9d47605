"""A speck becomes a target, and a target a bird, only on evidence."""

import cv2
import numpy as np
import pytest
from skies import flier, run, sky

from tiepoint import Detections, Frame, TiepointError, Tracker, load_detector
from tiepoint.detectors.base import NetworkDetector
from tiepoint.tracking.boxes import centre_of, overlaps


def birds_in(images, fps=25):
    tracker = Tracker(classes=["bird"])
    run(tracker, images, fps)
    return tracker.finish(), tracker.notes


def test_what_beats_its_wings_is_a_bird_and_a_rigid_thing_that_rolls_is_unknown():
    images = []
    for n in range(40):
        image = flier(sky([], n), (30 + 3.3 * n, 50), 1.1 * np.sin(n))
        arm = 6 * np.array([np.cos(n / 8), np.sin(n / 8)])
        ends = np.rint(16 * (np.array([30 + 3.3 * n, 130]) + np.array([arm, -arm]))).astype(np.int32)
        images.append(cv2.polylines(image, [ends], False, 40, 2, cv2.LINE_AA, 4))
    paths, _ = birds_in(images)
    heights = {own.labels[0]: round(centre_of(own.boxes)[:, 1].mean(), -1) for _, own in paths.by_target()}
    assert heights == {"bird": 50, "unknown": 130}
    assert (paths.most_at_once("bird"), paths.most_at_once()) == (1, 2)


@pytest.mark.parametrize(("fall", "bright"), [((0.5, 3), True), ((-5, 2), True), ((1, 9), False)])
def test_falling_flakes_are_no_targets_and_the_bird_among_them_is(fall, bright):
    rng = np.random.default_rng(3)
    starts, speeds = rng.uniform(0, (320, 180), (20, 2)), rng.normal(fall, 0.4, (20, 2))
    images = [
        flier(sky((starts + n * speeds) % (320, 180), n, bright), (40 + 3 * n, 120 - n), np.sin(n))
        for n in range(36)
    ]
    paths, notes = birds_in(images)
    is_bird = np.abs(centre_of(paths.boxes) - np.outer(paths.frames, [3, -1]) - [40, 120]).max(axis=1) < 8
    assert is_bird.sum() > 27
    assert len(set(paths.ids[~is_bird])) <= 1
    assert "snow or rain" in notes[0]


def test_pebbles_that_parallax_moves_are_no_targets():
    rng = np.random.default_rng(0)
    far = cv2.resize(rng.integers(40, 200, (40, 90), np.uint8), (360, 160))
    near = cv2.GaussianBlur(rng.normal(150, 5, (80, 420)), (0, 0), 1).astype(np.uint8)
    for x in range(20, 420, 45):
        cv2.circle(near, (x, 25 + x % 30), 2, 30, cv2.FILLED)
    paths, _ = birds_in([np.vstack([far[:, :320], near[:, 2 * n : 2 * n + 320]]) for n in range(30)])
    assert not len(paths)


@pytest.mark.parametrize("is_moving", [True, False])
def test_a_dense_flock_is_named_and_a_still_pattern_like_it_is_not(is_moving):
    rng = np.random.default_rng(0)
    starts, speeds = rng.uniform((90, 30), (220, 130), (900, 2)), rng.normal((2, 0), 1, (900, 2))
    images = [sky([], n) for n in range(4)]
    for n, image in enumerate(images):
        for x, y in (starts + n * is_moving * speeds).astype(int):
            image[y : y + 2, x : x + 2] = 60
    assert any("too dense to count" in note for note in birds_in(images)[1]) == is_moving


def test_a_track_has_the_class_that_most_of_its_detections_give():
    def detections(n):
        boxes = [[10 + 2 * n, 20, 60 + 2 * n, 60], [10 + 2 * n, 120, 60 + 2 * n, 160]]
        return Detections(boxes, [0.9, 0.9], ["cat", "dog"] if n % 4 == 0 else ["dog", "cat"])

    tracker = Tracker(lambda _: [], ["cat"])
    for n in range(20):
        tracker.step(Frame(n / 25, [sky([])], detections=[detections(n)]))
    paths = tracker.finish()
    assert set(paths.labels) == {"cat"}
    assert (paths.frames.tolist(), set(paths.boxes[:, 1].round(-1))) == (list(range(1, 20)), {120})


def test_a_class_that_the_detector_lacks_is_refused(models):
    detector = load_detector(models["yolox"])
    with pytest.raises(TiepointError, match=r"no class 'drone'; it has airplane, .*zebra"):
        Tracker(detector, ["bird", "Drone"])
    with pytest.raises(TiepointError, match=r"no class 'birds'; it has bird$"):
        Tracker(detector, ["birds"])


class DarkThings(NetworkDetector):
    name = "dark things"
    classes = ("bird",)
    looks = 0

    def _detect(self, images):
        self.looks += 1
        x, y, width, height = cv2.boundingRect((images[0][:180, 100:, 0] < 100).view(np.uint8))
        found = Detections([[x + 99.5, y - 0.5, x + 99.5 + width, y + height - 0.5]], [0.9], ["bird"])
        return [found if width else Detections.none()]


def test_a_late_bird_is_found_by_few_looks_though_a_corner_never_rests():
    rng = np.random.default_rng(0)
    swan = cv2.resize(rng.integers(0, 90, (12, 12), np.uint8), (60, 60))
    images = [sky([], n) for n in range(100)]
    for n, image in enumerate(images):
        image[:70, :70] = cv2.resize(rng.integers(0, 255, (7, 7), np.uint8), (70, 70))
        if n >= 60:
            image[90:150, 2 * n : 2 * n + 60] = swan
    detector = DarkThings()
    tracker = Tracker(detector, ["bird"])
    run(tracker, images)
    paths = tracker.finish()
    paths = paths[paths.boxes[:, 2] > 30]
    assert (set(paths.ids), detector.looks < 15, paths.frames[0] < 75) == ({paths.ids[0]}, True, True)
    assert overlaps(paths.boxes, np.outer(paths.frames, [2, 0, 0, 0]) + np.array([0, 90, 60, 60])).min() > 0.8
