"""The job: identities across cameras, events, and the cameras' states."""

import time
from fractions import Fraction

import av
import cv2
import numpy as np
import pytest
from scenery import EAST, WEST, Pole, coats, walking

import tiepoint as tp
from tiepoint.geometry.homography import shift
from tiepoint.site.cameras import OneCamera
from tiepoint.site.rules import Footing, LineWatch, ZoneWatch
from tiepoint.site.tiles import detect_in_tiles
from tiepoint.site.watcher import SiteMemory
from tiepoint.stitching.rig.rig import Rig

RATE = 7
CAMERAS = {"west": {"floor": WEST.marks()}, "east": {"floor": EAST.marks()}}
GATE = {"gate": [[6, 8], [6, 0]]}
WALKS = {"red": [(0, 2, 3.5), (8, 10, 4.5)], "green": [(0, 10, 3), (8, 2.5, 5)]}


def people_at(time_s, walks=WALKS):
    return {coat: walking(time_s, *stops) for coat, stops in walks.items()}


def watched(film, seconds=8, detector=coats, memory=None, **site):
    """`film` gives the images at a time. Returns the events, each with when it was decided, and the paths."""
    watcher = tp.Watcher(tp.Site(**{"cameras": CAMERAS} | site), detector, memory=memory)
    events = []
    for time_s in np.arange(0, seconds, 1 / RATE):
        events += [
            event | {"decided_s": time_s} for event in watcher.step(tp.Frame(time_s, film(time_s))).events
        ]
    return events, watcher.finish()


def errors_m(paths, walks=WALKS):
    """For each target, how far it ever is from the one walker that it is nearest to."""
    errors = []
    for target in np.unique(paths.targets):
        own = paths.targets == target
        truths = (np.array([walking(t, *stops) for t in paths.times_s[own]]) for stops in walks.values())
        errors.append(min(np.linalg.norm(paths.places_m[own] - truth, axis=1).max() for truth in truths))
    return errors


def summary(events, *keys):
    return [tuple(event.get(key) for key in ("event", *keys)) for event in events]


def test_two_who_pass_each_other_keep_one_identity_each_and_cross_in_their_directions():
    events, paths = watched(lambda t: [pole.film(people_at(t)) for pole in (WEST, EAST)], lines=GATE)
    assert errors_m(paths) == pytest.approx([0, 0], abs=0.3)
    assert len(paths.times_s) == 2 * 8 * RATE
    assert summary(events, "direction") == [("cross", 1), ("cross", -1)]
    assert [event["time_s"] for event in events] == pytest.approx([4, 4.27], abs=0.25)


def test_a_caller_may_fill_the_same_buffer_for_every_frame():
    buffer = WEST.ground.copy()

    def film(time_s):
        buffer[:] = WEST.film({"red": people_at(time_s)["red"]})
        return [buffer, None]

    assert summary(watched(film, lines=GATE)[0][1:], "direction") == [("cross", 1)]


def test_identities_outlive_a_camera_and_a_gap_before_the_other_takes_over():
    def film(time_s):
        people = people_at(time_s)
        return [WEST.film(people) if time_s < 3 else None, EAST.film(people if time_s > 4.5 else {})]

    events, paths = watched(film, lines=GATE)
    assert errors_m(paths) == pytest.approx([0, 0], abs=0.5)
    assert summary(events[:1], "name", "state") == [("camera", "west", "missing")]
    assert sorted(event["direction"] for event in events[1:]) == [-1, 1]


@pytest.mark.parametrize(("coat", "count"), [("red", 1), ("green", 2)])
def test_one_who_was_hidden_for_long_is_known_by_colour_and_the_gap_is_not_made_up(coat, count):
    def film(time_s):
        people = {} if 2 < time_s < 10 else {"red" if time_s <= 2 else coat: np.array([3 + time_s / 4, 4])}
        return [WEST.film(people), None]

    _, paths = watched(film, 12)
    assert len(set(paths.targets)) == count
    assert not ((paths.times_s > 2.1) & (paths.times_s < 9.9)).any()


@pytest.mark.parametrize("hidden_from_s", [0, 3])
def test_one_behind_a_counter_is_placed_by_the_head(hidden_from_s):
    walks = {"red": WALKS["red"]}
    _, paths = watched(lambda t: [WEST.film(people_at(t, walks), hidden_m=0.9 * (t >= hidden_from_s)), None])
    assert errors_m(paths, walks) == pytest.approx([0], abs=0.5)


def test_a_child_is_not_taken_for_an_adult_with_hidden_feet():
    walks = {"red": WALKS["red"]}
    _, paths = watched(lambda t: [WEST.film(people_at(t, walks), height_m=1.15), None])
    assert errors_m(paths, walks) == pytest.approx([0], abs=0.5)


@pytest.mark.parametrize(("score", "count"), [(0.55, 0), (0.8, 1)])
def test_what_never_moves_is_a_target_only_if_the_detector_is_sure(score, count):
    def detector(images):
        return [tp.Detections(each.boxes, [score] * len(each), each.labels) for each in coats(images)]

    _, paths = watched(lambda _: [WEST.film({"red": np.array([4, 4])}), None], 3, detector)
    assert len(set(paths.targets)) == count


def test_a_zone_reports_entry_dwell_crowding_and_exit_within_two_seconds():
    walks = {"red": [(0, 2, 4), (3, 5, 4), (6, 5, 4), (9, 8, 4)], "green": [(0, 10, 5.5), (10, 0.5, 5.5)]}
    zone = {"points": [[4, 3], [6, 3], [6, 7], [4, 7]], "alert_after_s": 3, "alert_over": 1}
    events, _ = watched(
        lambda t: [pole.film(people_at(t, walks)) for pole in (WEST, EAST)], zones={"z": zone}
    )
    red = events[0]["target"]
    assert [(e["event"], e.get("reason"), e["target"] == red) for e in events] == [
        ("enter", None, True),
        ("enter", None, False),
        ("alert", "occupancy", False),
        ("alert", "dwell", True),
        ("leave", None, False),
        ("leave", None, True),
    ]
    assert [event["time_s"] for event in events] == pytest.approx([2, 4.2, 4.7, 5, 6.3, 7], abs=0.5)
    assert max(event["decided_s"] - event["time_s"] for event in events) <= 2


def ruled(rule, xs, y=0.0):
    steps = (Footing(1, "person", number / RATE, np.array([x, y]), 0.3) for number, x in enumerate(xs))
    return [event for step in steps for event in rule.step(step.time_s, [step])]


def test_one_who_lingers_on_a_line_or_an_edge_is_counted_once_and_passing_its_end_is_no_crossing():
    xs = [-2, -1, *0.2 * np.sin(np.arange(100)), 1, 2]
    line = np.array([[0.0, 1], [0, -1]])
    assert summary(ruled(LineWatch("l", line), xs), "direction") == [("cross", 1)]
    assert not ruled(LineWatch("l", line), [*xs[:-2], -1])
    assert not ruled(LineWatch("l", line), xs, y=1.5)
    zone = ZoneWatch("z", np.array([[0.0, -3], [6, -3], [6, 3], [0, 3]]), None, None)
    assert summary(ruled(zone, [-2, *0.14 * np.sin(np.arange(50)), 1, *0.14 * np.sin(np.arange(50))])) == [
        ("enter",)
    ]


def test_one_who_vanishes_inside_a_zone_has_left_it():
    zone = {"points": [[3, 2], [9, 2], [9, 6], [3, 6]]}
    events, _ = watched(
        lambda t: [WEST.film({"red": np.array([4 + t / 2, 4])} if t < 2 else {}), None], 5, zones={"z": zone}
    )
    assert summary(events[1:]) == [("enter",), ("leave",)]
    assert events[-1]["decided_s"] <= 4


def test_a_view_with_no_floor_counts_in_its_pixels_and_numbers_go_on_from_an_earlier_run():
    [[x, _]] = (pole := Pole((6, -4, 3), (6, 4, 0.5))).pixels([[6, 4]])
    site = {"cameras": {"side": {}}, "lines": {"middle": {"view": "side", "points": [[x, 199], [x, 0]]}}}
    events, paths = watched(
        lambda t: [pole.film({"red": people_at(t)["red"]})], memory=SiteMemory(40), **site
    )
    assert summary(events, "view", "direction", "target") == [("cross", "side", 1, 41)]
    assert (events[0]["time_s"], len(paths.times_s)) == (pytest.approx(4, abs=0.3), 0)


@pytest.mark.parametrize("has_marks", [False, True])
def test_cameras_that_stand_together_are_watched_as_one_view(has_marks):
    pole = Pole((6, -4, 3), (6, 4, 0.5), size=(480, 200))
    rig = Rig.flat((480, 200), "ab", [(280, 200)] * 2, np.array([np.eye(3), shift(200, 0)]))
    # A camera cut from the left of a picture does not face its own middle, as a real one would.
    marks = [mark for mark in pole.marks() if mark[0] < 279 and has_marks]
    line = (
        [[8, 8], [8, 0]] if has_marks else {"view": "both", "points": pole.pixels([[8, 0], [8, 8]]).tolist()}
    )
    site = {
        "cameras": {"a": {"floor": marks}, "b": {}},
        "panoramas": {"both": ["a", "b"]},
        "lines": {"l": line},
    }

    def film(time_s):
        image = pole.film({"red": people_at(time_s)["red"]})
        return [image[:, :280], image[:, 200:]]

    events, _ = watched(film, memory=SiteMemory(rigs={"both": rig}), **site)
    assert summary(events, "view", "direction") == [("cross", "both", 1)]
    assert events[0]["time_s"] == pytest.approx(6, abs=0.5)


def test_a_wide_picture_is_looked_at_in_tiles_and_nobody_is_found_twice():
    for x in range(0, 580, 7):
        image = cv2.rectangle(
            np.full((100, 600, 3), 120, np.uint8), (x, 20), (x + 19, 70), (0, 0, 220), cv2.FILLED
        )
        shapes = []
        [found] = detect_in_tiles(
            lambda tiles, seen=shapes: seen.extend(map(np.shape, tiles)) or coats(tiles), [image]
        )
        assert found.boxes.tolist() == [[x, 20, x + 19, 70]]
        assert max(width / height for height, width, _ in shapes) <= 2


def test_a_slow_detector_holds_up_no_frame_and_is_reported():
    def slow(images):
        time.sleep(0.1 * len(images))
        return coats(images)

    watcher = tp.Watcher(tp.Site(cameras=CAMERAS, lines=GATE), slow, realtime=True)
    results = []
    for time_s in np.arange(0, 8, 1 / RATE):
        results.append(
            watcher.step(tp.Frame(time_s, [pole.film(people_at(time_s)) for pole in (WEST, EAST)]))
        )
        time.sleep(0.06)
    watcher.finish()
    assert results[-1].is_overloaded
    assert results[-1].looks_per_s < 0.75 * RATE
    assert sorted(event["direction"] for result in results for event in result.events) == [-1, 1]


def as_h264(images, keyframe_every):
    encoder, decoder = (av.CodecContext.create(*codec) for codec in (("libx264", "w"), ("h264", "r")))
    encoder.width, encoder.height = WEST.size
    encoder.pix_fmt = "yuv420p"
    encoder.time_base = Fraction(1, RATE)
    encoder.options = {"tune": "zerolatency", "preset": "veryfast", "g": str(keyframe_every), "crf": "28"}
    for number, image in enumerate(images):
        frame = av.VideoFrame.from_ndarray(image, "bgr24").reformat(format="yuv420p")
        frame.pts = number
        for packet in encoder.encode(frame):
            yield from (own.to_ndarray(format="bgr24") for own in decoder.decode(packet))


def still_scene(seconds, frozen_from_s=np.inf):
    noise = np.random.default_rng(0).integers(0, 5, (1500, WEST.size[0], 3), np.uint8)
    for number in range(seconds * RATE):
        row = int(min(number, frozen_from_s * RATE))
        yield cv2.add(WEST.ground, noise[row : row + WEST.size[1]])


def first_frozen_s(images, was_frozen=False):
    camera = OneCamera("c", None, was_frozen)
    states = (
        camera.step(number / RATE, [image], ["missing"]).states["c"] for number, image in enumerate(images)
    )
    return next((number / RATE for number, state in enumerate(states) if state == "frozen"), None)


@pytest.mark.parametrize("keyframe_every", [14, 250])
def test_h264_of_a_still_scene_is_not_frozen(keyframe_every):
    assert first_frozen_s(as_h264(still_scene(80), keyframe_every)) is None


@pytest.mark.parametrize(("frozen_from_s", "most_s"), [(0, 80), (20, 35)])
def test_h264_of_one_picture_is_frozen_even_from_the_start(frozen_from_s, most_s):
    assert 10 <= first_frozen_s(as_h264(still_scene(80, frozen_from_s), 14)) - frozen_from_s <= most_s


def test_a_camera_that_an_earlier_run_found_frozen_still_is():
    assert first_frozen_s(still_scene(3, frozen_from_s=0), was_frozen=True) < 1.5
    assert first_frozen_s(still_scene(3), was_frozen=True) is None


def test_a_blank_or_resized_camera_is_named_and_not_used():
    def film(time_s):
        west = WEST.film(people_at(time_s))
        return [west if time_s < 1 else 0 * west if time_s < 2 else cv2.resize(west, (160, 100)), EAST.ground]

    events, paths = watched(film, 3)
    assert summary(events, "state") == [("camera", "blank"), ("camera", "resized")]
    assert paths.times_s.max() < 1
