import csv

import cv2
import numpy as np
import pytest
from skies import run, scripted, sky

from tiepoint import Detections, Frame, Tracker
from tiepoint.api import TiepointError, TrackSettings, track
from tiepoint.detectors.association import Associator
from tiepoint.io.images import write_image
from tiepoint.lab.demo.render import paste, person, photo
from tiepoint.tracking.boxes import centre_of, overlaps


def rows_of(path):
    with path.open(newline="") as file:
        return list(csv.DictReader(file))


@pytest.mark.parametrize("bright", [False, True])
def test_small_birds_are_found_from_their_first_frame_and_a_swaying_spot_is_not(bright):
    def places(n):
        return [(20 + 3 * n, 40 + n), (200 - 3 * n, 46 + n), (280 + 2 * np.sin(n / 2), 150)]

    tracker = Tracker(classes=["bird"])
    run(tracker, [sky(places(n), n, bright) for n in range(60)])
    birds = sorted((own for _, own in tracker.finish().by_target()), key=lambda own: own.boxes[0, 0])
    assert len(birds) == 2
    for number, bird in enumerate(birds):
        assert centre_of(bird.boxes) == pytest.approx(np.array([places(n)[number] for n in range(60)]), abs=2)


def test_a_short_gap_is_filled_and_a_long_one_is_lost_under_the_same_id():
    shown = [n not in range(10, 15) and n not in range(30, 70) for n in range(90)]
    detector = scripted([[[2 * n, 50, 2 * n + 30, 80]] if seen else [] for n, seen in enumerate(shown)])
    tracker = Tracker(detector, ["Heron"])
    steps = run(tracker, [sky([])] * 90)
    paths = tracker.finish()
    assert (steps[12].lost.tolist(), steps[65].ids.tolist(), steps[80].ids.tolist()) == ([True], [], [2])
    assert paths.ids.tolist() == [1] * 90
    assert np.flatnonzero(paths.filled).tolist() == list(range(10, 15))
    assert np.flatnonzero(paths.lost).tolist() == list(range(30, 70))
    assert paths.boxes[12] == pytest.approx([24.5, 50.5, 30, 30], abs=1)


def test_a_jump_between_two_birds_is_no_speed():
    tracker = Tracker(method="fast")
    for n in range(24):
        frame = Frame(n / 25, [sky([(30 + 2 * n, 40), (200 + 2 * n, 120)], n)])
        if n in (0, 12):
            tracker.add(frame, (224, 120) if n else (30, 40), target=1 if n else None)
        tracker.step(frame)
    paths = tracker.finish()
    assert centre_of(paths.boxes[-1]) == pytest.approx([246, 120], abs=1)
    assert paths.speed_px_s == pytest.approx(50, abs=8)
    assert paths.flown()[0] == pytest.approx(2 * 22, abs=3)


def test_the_associator_keeps_identities_through_a_crossing_and_a_pan():
    associator = Associator()
    for n in range(30):
        lefts = np.array([8 * n, 230 - 8 * n]) + 30 * n
        order = np.roll([0, 1], n)
        boxes = [[left, 0, left + 40, 80] for left in lefts[order]]
        live = associator.step(
            n / 25, Detections(boxes, [0.9, 0.9], ["a", "a"]), np.array([[1, 0, 30], [0, 1, 0]])
        )
        assert live.of_detections(2).tolist() == (order + 1).tolist()
    assert live.velocities == pytest.approx(np.array([[200, 0], [-200, 0]]), abs=12)


def test_a_doubtful_detection_continues_a_track_but_starts_none():
    associator = Associator()
    associator.step(0.0, Detections([[0, 0, 40, 80]], [0.9], ["a"]))
    live = associator.step(0.04, Detections([[200, 0, 240, 80], [2, 0, 42, 80]], [0.2, 0.2], ["a", "a"]))
    assert live.of_detections(2).tolist() == [0, 1]


def test_the_spreadsheets_are_in_metres_and_seconds_only_where_those_are_known(tmp_path):
    for n in range(30):
        write_image(tmp_path / f"in/{n}.png", sky([(20 + 4 * n, 30 + 3 * n)], n))
    options = {"find": "bird", "method": "fast"}
    track(tmp_path / "in", tmp_path / "a", fps=20, distance_m=100, focal_px=500, video=True, **options)
    [bird] = rows_of(tmp_path / "a/summary.csv")
    names = ("last_time_s", "path_length_m", "mean_speed_m_s", "top_speed_m_s")
    assert [float(bird[name]) for name in names] == pytest.approx([1.45, 29, 20, 20], rel=0.04)
    assert len(rows_of(tmp_path / "a/tracks.csv")) == 30

    track(tmp_path / "in", tmp_path / "b", **options)
    [bird] = rows_of(tmp_path / "b/summary.csv")
    assert (bird["last_time_s"], float(bird["mean_speed_px_frame"])) == ("", pytest.approx(5, rel=0.04))


def test_targets_start_late_and_are_counted_when_lost(tmp_path):
    for n in range(12):
        write_image(tmp_path / f"in/{n}.png", sky([(30 + n, 40), *[(200, 60 + n)] * (n < 9)], n))
    scores = track(tmp_path / "in", tmp_path / "a", box="24,34,12,12", point="200,64@4")["scores"]
    assert scores == {"frames": 12, "targets": 2, "lost_frames": 3}
    with pytest.raises(TiepointError, match="frame 50 has a target, but the last is 11"):
        track(tmp_path / "in", tmp_path / "b", box=["24,34,12,12", "1=9,9,12,12@50"])


def test_find_follows_the_detectors_class_from_when_it_comes(models, tmp_path):
    walker = cv2.resize(person(), (192, 256))
    for n in range(7):
        write_image(
            tmp_path / f"in/{n}.png", paste(photo("rocket"), walker, 60 + 4 * n if n > 2 else -999, 170)
        )
    settings = TrackSettings().changed(detector={"model": models["yolox"]})
    assert track(tmp_path / "in", tmp_path / "a", find="Person", settings=settings)["start"] == 3
    boxes = np.loadtxt(tmp_path / "a/boxes.txt", delimiter=",")
    assert np.isnan(boxes[:3]).all()
    assert overlaps(boxes[6], np.array([84, 178, 192, 248])) > 0.7
    [note] = track(tmp_path / "in", tmp_path / "a", find="cow", settings=settings)["notes"]
    assert note.startswith("found no cow, only") and "person" in note
