"""A tracker as a live system meets it: uneven times, no end, errors, and full turns."""

import gc
import tracemalloc

import cv2
import numpy as np
import pytest
from skies import flier, ground, run, scripted, sky

from tiepoint import Detections, Frame, TiepointError, Tracker
from tiepoint.detectors.association import Associator
from tiepoint.tracking.boxes import centre_of
from tiepoint.tracking.results import Paths

BIRD = cv2.resize(np.random.default_rng(5).integers(0, 255, (6, 6, 3), np.uint8) & 0xC0, (30, 30))


def with_birds(scene, *places):
    image = scene.copy()
    for x, y in places:
        image[y : y + 30, np.arange(x, x + 30) % image.shape[1]] = BIRD
    return image


@pytest.mark.parametrize("fps", [2, 7, 60])
def test_walkers_keep_their_ids_at_any_rate_and_across_a_gap(fps):
    associator = Associator()
    for time_s in [each for each in np.arange(0, 4, 1 / fps) if not 2 < each < 2.9]:
        lefts = 60 * time_s + np.array([0, 60])  # After the gap, the second is where the first was.
        live = associator.step(time_s, Detections([[x, 0, x + 30, 80] for x in lefts], [0.9] * 2, ["a"] * 2))
        assert live.of_detections(2).tolist() == [1, 2]
    assert live.velocities[:, 0] == pytest.approx(60, abs=3)


def test_no_identity_is_guessed_across_a_long_gap():
    associator = Associator()
    for time_s in (0, 0.1, 0.2, 0.3, 9):
        live = associator.step(time_s, Detections([[0, 0, 30, 80]], [0.9], ["a"]))
    assert live.ids.tolist() == [2]


@pytest.mark.parametrize("kind", ["object", "speck"])
def test_after_dropped_frames_a_target_is_not_taken_for_the_one_behind_it(kind):
    scene = ground(320)
    tracker = Tracker(method="fast")
    for n in [*range(12), *range(22, 28)]:
        xs = [60 + 5 * n, 5 + 5 * n]
        image = (
            with_birds(scene, *[(x - 15, 85) for x in xs])
            if kind == "object"
            else sky([(x, 100) for x in xs], n)
        )
        frame = Frame(n / 25, [image])
        if not n:
            tracker.add(frame, (45, 85, 30, 30))
        tracks = tracker.step(frame)
    assert centre_of(tracks.boxes[0]) == pytest.approx([xs[0], 100], abs=4)
    assert tracks.speed_px_s[0] == pytest.approx(125, rel=0.1)


def test_a_clock_that_steps_back_is_named_and_the_steps_before_are_kept():
    tracker = Tracker(scripted([[[n, 50, n + 30, 80]] for n in range(9)]))
    run(tracker, [sky([])] * 5)
    with pytest.raises(TiepointError, match=r"steps back, from 0\.160 s to 0\.100 s"):
        tracker.step(Frame(0.1, [sky([])]))
    assert tracker.finish().frames.tolist() == [0, 1, 2, 3, 4]


def test_a_step_that_fails_half_way_leaves_no_rows(monkeypatch):
    tracker = Tracker(scripted([[[n, 50, n + 30, 80]] for n in range(9)]), method="fast")
    tracker.add(Frame(0.0, [sky([(200, 100)])]), (200, 100))
    run(tracker, [sky([(200, 100)])] * 5)
    with pytest.raises(TiepointError, match="outside"):
        tracker.add(Frame(0.2, [sky([])]), (900, 9, 20, 20))
    monkeypatch.setattr("tiepoint.tracking.finder.tracks_of", lambda _: 1 / 0)
    with pytest.raises(ZeroDivisionError):
        tracker.step(Frame(0.2, [sky([(200, 100)])]))
    assert tracker.finish().frames.tolist() == [0, 0, 1, 1, 2, 2, 3, 3, 4, 4]


def test_each_steps_rows_have_paths_and_speeds_without_the_cameras_pan():
    scene = ground(420)
    tracker = Tracker(scripted([[[40 - n, 50, 70 - n, 80]] for n in range(15)]), history=False)
    for n in range(15):
        frame = Frame(n / 25, [scene[:, 4 * n : 4 * n + 320]], index=n)
        rows = Paths.of(frame, tracker.step(frame))
    assert (rows.frames.tolist(), rows.times_s.tolist()) == ([14], [0.56])
    assert [rows.path_xy[0, 0], rows.speed_px_s[0]] == pytest.approx([55 + 3 * 14, 75], abs=4)
    assert not len(tracker.finish())


def test_without_history_memory_stays_flat_as_targets_come_and_go():
    images = [flier(sky([(250, 30 + n % 2)], n), (10 + 4 * n, 90), np.sin(n))[:140] for n in range(25)]
    tracker = Tracker(lambda _: [], ["bird", "cat"], method="fast", history=False)
    held = []
    for n in range(451):
        cats = Detections([[n % 25, 100, n % 25 + 30, 130]], [0.9], ["cat"])[np.arange(int(n % 75 < 25))]
        frame = Frame(n / 10, [images[n % 25]], detections=[cats])
        if not n:
            tracker.add(frame, (250, 30))
            tracemalloc.start()
        tracker.step(frame)
        if n in (150, 450):
            gc.collect()
            held.append(tracemalloc.get_traced_memory()[0])
    tracemalloc.stop()
    assert (held[1] - held[0]) / 300 < 100


def dark_boxes(images):
    count, _, stats, _ = cv2.connectedComponentsWithStats((images[0][:180, :, 0] < 60).view(np.uint8))
    corners = np.hstack([stats[1:, :2], stats[1:, :2] + stats[1:, 2:4]]) - 0.5
    return [Detections(corners, [0.9] * (count - 1), ["cat"] * (count - 1))]


@pytest.mark.parametrize("step", [7, -7])
@pytest.mark.parametrize("kind", ["given", "detected", "speck"])
def test_a_target_goes_right_round_a_full_turn_as_one(kind, step):
    scene = ground(320)
    options = {
        "given": {"method": "fast"},
        "detected": {"detector": dark_boxes},
        "speck": {"classes": ["bird"]},
    }
    tracker = Tracker(**options[kind])
    xs = 160 + step * np.arange(50)
    for n, x in enumerate(xs):
        image = sky([(x % 320 + turn, 100) for turn in (-320, 0, 320)], n)
        if kind == "given":
            image = with_birds(scene, (x - 15, 85))
        elif kind == "detected":
            image[85:115, np.arange(x - 15, x + 15) % 320] = 0
        frame = Frame(n / 25, [image], wraps=True)
        if kind == "given" and not n:
            tracker.add(frame, (145, 85, 30, 30))
        last = tracker.step(frame)
    paths = tracker.finish()
    assert (paths.ids.tolist(), paths.lost.any()) == ([1] * 50, False)
    assert paths.path_xy[:, 0] == pytest.approx(xs, abs=4)
    assert last.path_xy[0, 0] == pytest.approx(xs[-1], abs=4)
    assert centre_of(paths.boxes)[:, 0] == pytest.approx(paths.path_xy[:, 0] % 320, abs=2)
    assert np.ptp(paths.boxes[:, 2]) < 6


def test_a_look_alike_is_not_taken_while_the_camera_has_turned_away():
    scene = with_birds(ground(700), (60, 100), (420, 100))
    lefts = np.interp(range(90), [5, 25, 65, 85], [0, 280, 280, 0]).astype(int)
    tracker = Tracker(method="fast")
    tracker.add(Frame(0.0, [scene[:, :320]]), (60, 100, 30, 30))
    run(tracker, [scene[:, left : left + 320] for left in lefts])
    paths = tracker.finish()
    assert (paths.boxes[:, 0] + lefts)[~paths.lost] == pytest.approx(60, abs=20)
    assert not paths.lost[-3:].any()


def test_two_targets_never_hold_one_bird():
    scene = ground(320)
    tracker = Tracker(method="fast")
    for n in range(40):  # The second lands on the first, and stays.
        frame = Frame(n / 25, [with_birds(scene, (150, 100), (min(60 + 4 * n, 150), 100))])
        if not n:
            tracker.add(frame, (150, 100, 30, 30))
            tracker.add(frame, (60, 100, 30, 30))
        tracks = tracker.step(frame)
    assert tracks.lost.sum() == 1
