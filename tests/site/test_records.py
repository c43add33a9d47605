"""What a site writes and sends: events, counts, recordings and receivers."""

import base64
import csv
import json
from contextlib import closing

import cv2
import numpy as np
import pytest
from programs import eventually, free_port
from scenery import EAST, WEST, coats, site_text, walking
from station import logged, mosquitto, subscriber, webhook

from tiepoint import Site
from tiepoint.api import TiepointError, watch
from tiepoint.commands.watch_sinks import Journal
from tiepoint.io import courier
from tiepoint.io.courier import Courier
from tiepoint.io.events import Counts, EventLog, events_before
from tiepoint.io.playback import Playback
from tiepoint.io.receivers import open_receiver
from tiepoint.io.segments import Retention, Segments
from tiepoint.io.video import write_video

WALK = [(0, 2, 4), (6, 8, 4), (9, 8, 4)]
ZONE = "zones:\n  =end: {points: [[7, 2], [10, 2], [10, 6], [7, 6]], alert_after_s: 2}\ncount_every_s: 5\n"


def crossing(time_s, direction=1):
    return {
        "time_s": time_s,
        "event": "cross",
        "name": "gate",
        "target": 1,
        "label": "person",
        "direction": direction,
    }


def table(path):
    return list(csv.DictReader(path.read_text().splitlines()))


@pytest.fixture(scope="module")
def yard(tmp_path_factory):
    folder = tmp_path_factory.mktemp("yard")
    for name, pole in (("west", WEST), ("east", EAST)):
        times_s = np.arange(0, 9, 1 / 7 if name == "west" else 1 / 10)
        write_video(folder / f"{name}.mp4", ((t, pole.film({"red": walking(t, *WALK)})) for t in times_s))
    return folder


def test_recordings_give_places_events_counts_and_a_snapshot_and_again_the_same(yard, tmp_path):
    with webhook() as hook:
        (yard / "site.yaml").write_text(
            site_text(["west.mp4", "east.mp4"], f"{ZONE}notify: http://{hook.host}\n")
        )
        scores = watch(yard / "site.yaml", tmp_path, detector=coats)["scores"]
        events = logged(tmp_path)
        assert hook.events == events
        first = {name: (tmp_path / name).read_bytes() for name in ("floor.csv", "events.jsonl", "counts.csv")}
        watch(yard / "site.yaml", tmp_path, detector=coats)
    assert {name: (tmp_path / name).read_bytes() for name in first} == first
    assert [(event["event"], round(event["time_s"])) for event in events] == [
        ("cross", 4),
        ("enter", 5),
        ("alert", 7),
    ]
    assert (scores["forward"], scores["alerts"]) == (1, 1)
    rows = table(tmp_path / "floor.csv")
    assert [(row["target"], row["label"]) for row in rows] == [("1", "person")] * 63
    places = np.array([[float(row["x_m"]), float(row["y_m"])] for row in rows])
    assert places == pytest.approx(np.array([walking(float(row["time_s"]), *WALK) for row in rows]), abs=0.3)
    counts = [
        (row["start_s"], row["name"], row["forward"], row["alerts"]) for row in table(tmp_path / "counts.csv")
    ]
    assert counts == [("0", "gate", "1", "0"), ("5", "'=end", "0", "1")]
    x0, y0, x1, y1 = events[-1]["box"]
    coat = cv2.imread(str(tmp_path / events[-1]["snapshot"]))[(y0 + y1) // 2, (x0 + x1) // 2]
    assert coat.tolist() == pytest.approx([0, 0, 220], abs=30)


def test_marks_that_contradict_each_other_are_named_with_their_line(yard, tmp_path):
    crossed = "[[10, 10, 0, 0], [300, 10, 5, 0], [300, 190, 0, 5], [10, 190, 5, 5]]"
    (yard / "crossed.yaml").write_text(
        site_text(["west.mp4", "east.mp4"]).replace(str(EAST.marks()), crossed)
    )
    with pytest.raises(
        TiepointError, match=r"line 8: cameras, east, floor: these contradict each other: mark 1"
    ):
        watch(yard / "crossed.yaml", tmp_path / "out", detector=coats)


def test_counts_are_by_interval_even_for_an_event_that_is_dated_back(tmp_path):
    with closing(Counts(tmp_path, 60, is_live=False)) as counts:
        for time_s, direction in [(1, 1), (60.5, -1), (59.5, 1), (500, 1), (501, 1)]:
            counts.add(crossing(time_s, direction))
            counts.flush()
    rows = [(row["start_s"], row["forward"], row["backward"]) for row in table(tmp_path / "counts.csv")]
    assert rows == [("0", "2", "0"), ("60", "0", "1"), ("480", "2", "0")]


def test_counts_outlive_a_log_that_was_removed(tmp_path):
    site = Site(cameras={"a": {}})
    with closing(Journal(tmp_path, site, {}, is_live=True)) as journal:
        journal.counts.add(journal.log.add(crossing(1.8e9)))
    before = table(tmp_path / "counts.csv")
    Journal(tmp_path, site, {}, is_live=True).close()
    assert [table(path) for path in tmp_path.glob("counts*")] == [before]
    (tmp_path / "events.jsonl").unlink()
    Journal(tmp_path, site, {}, is_live=True).close()
    assert [table(path) for path in tmp_path.glob("counts-until-*")] == [before]


def test_a_log_that_a_power_cut_left_half_written_carries_on(tmp_path):
    (tmp_path / "events.jsonl").write_text(json.dumps({"id": 7} | crossing(1)) + '\n{"id": 8, "time_')
    with closing(EventLog(tmp_path, is_live=False)) as log:
        assert len(list(log.earlier())) == 1
        for time_s in range(2, 300):
            log.add(crossing(time_s))
    assert [event["id"] for event in logged(tmp_path)] == list(range(7, 306))
    assert [event["time_s"] for event in events_before(log.path, 100.5, ["cross"], 2)] == [100, 99]


def test_playback_finds_each_moment_across_segments_a_gap_and_the_open_segment(tmp_path):
    with closing(Segments(tmp_path, Retention(segment_s=10), compact=True)) as segments:
        for number in [*range(120), *range(150, 240)]:
            segments.add(1.8e9 + number / 5, np.full((48, 64, 3), number, np.uint8))
        playback = Playback(tmp_path)
        for number in (77, 78, 3, 49, 50, 119, 150, 225):
            assert playback.at(1.8e9 + number / 5 + 0.05).mean() == pytest.approx(number, abs=2.5)
        assert [playback.at(1.8e9 + time_s) for time_s in (-1, 28, 1e5)] == [None] * 3


def test_a_webhook_that_is_down_gets_everything_later_in_order_also_after_a_restart(tmp_path):
    with webhook() as hook, closing(EventLog(tmp_path, is_live=True)) as log:

        def start():
            return closing(
                Courier("hook", open_receiver(f"http://me:p%40ss@{hook.host}/"), log, tmp_path / "sent")
            )

        log.add(crossing(0))  # From before it was a receiver.
        hook.status = lambda _: 307
        with start() as first:
            for time_s in range(1, 6):
                log.add(crossing(time_s))
            first.wake()
            eventually(lambda: first.fault == "HTTP 307")
        hook.status = lambda event: 400 if event["id"] == 4 else 200
        with start() as second:
            eventually(lambda: not second.owed)
        assert ([event["id"] for event in hook.events], second.dropped) == ([2, 3, 5, 6], 1)
        assert hook.headers["Authorization"] == f"Basic {base64.b64encode(b'me:p@ss').decode()}"


def test_past_the_limit_a_receiver_gets_the_latest(tmp_path, monkeypatch):
    monkeypatch.setattr(courier, "MOST_OWED", 3)
    (tmp_path / "sent").write_text("0")
    with webhook() as hook, closing(EventLog(tmp_path, is_live=True)) as log:
        for time_s in range(10):
            log.add(crossing(time_s))
        Courier("hook", open_receiver(f"http://{hook.host}/"), log, tmp_path / "sent").close()
        assert [event["id"] for event in hook.events] == [8, 9, 10]


def test_mosquitto_gets_every_event_across_its_restart_and_a_wrong_password_is_named(tmp_path):
    port = free_port()

    def courier_with(password):
        return closing(
            Courier("broker", open_receiver(f"mqtt://site:{password}@127.0.0.1:{port}/a/b"), log, None)
        )

    def add():
        log.add(crossing(1))
        for each in (right, wrong):
            each.wake()

    with (
        closing(EventLog(tmp_path, is_live=True)) as log,
        subscriber(port, "word", "a/b") as listener,
        courier_with("word") as right,
        courier_with("other") as wrong,
    ):
        with mosquitto(tmp_path, port, "word"):
            eventually(lambda: listener.is_ready)
            add()
            eventually(lambda: listener.events and wrong.fault == "Not authorized")
        add()
        eventually(lambda: right.fault)
        add()
        with mosquitto(tmp_path, port, "word"):
            eventually(lambda: {event["id"] for event in listener.events} == {1, 2, 3})
