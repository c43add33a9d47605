"""A live run's rows can be read as they come, outlive `kill -9`, and cost no memory."""

import gc
import json
import signal
import sys
import threading
import tracemalloc

import numpy as np
import pyarrow.parquet as pq
import pytest
from camera_server import camera_server
from programs import eventually, started

from tiepoint import Detections, Frame, TiepointError, api
from tiepoint.io import growing_table
from tiepoint.io.growing_table import GrowingTable
from tiepoint.io.tables import read_table
from tiepoint.lab.demo.render import photo
from tiepoint.sources.base import Source


def rows_in(path):
    return pq.read_table(path)["frame"].to_pylist() if any(path.glob("*.parquet")) else []


def test_a_killed_runs_rows_stay_and_a_restart_keeps_them(tmp_path):
    table = tmp_path / "boxes.parquet"
    with camera_server("http", photo("coffee")[:200, :300]) as camera:
        command = [sys.executable, "-m", "tiepoint", "track", camera.address, "-o", tmp_path]
        command += ["--box", "170,30,60,60", "--method", "fast"]
        with started(*command) as run:
            eventually(lambda: len(rows_in(table)) >= 10)
            run.kill()
        killed = rows_in(table)
        assert killed == list(range(len(killed)))
        assert read_table(table, "boxes")["frame"].tolist() == killed
        assert len((tmp_path / "mot.txt").read_text().splitlines()) >= 5

        with started(*command) as run:
            eventually(lambda: any(tmp_path.glob("earlier/*/boxes.parquet")) and rows_in(table))
            run.send_signal(signal.SIGTERM)
            assert run.wait(60) == 0
    metrics = json.loads((tmp_path / "metrics.json").read_text())
    assert table.is_file()
    assert pq.read_table(table).num_rows == metrics["scores"]["frames"]
    assert metrics["notes"] == [f"stopped, so the results end at frame {metrics['scores']['frames'] - 1}"]
    assert [rows_in(each) for each in tmp_path.glob("earlier/*/boxes.parquet")] == [killed]


def test_a_reader_never_meets_a_half_written_table(tmp_path, monkeypatch):
    monkeypatch.setattr(growing_table, "ROW_GROUP", 100)
    table = GrowingTable(tmp_path / "t", "overlaps", {})

    def write():
        for start in range(0, 2100, 7):
            table.add(frame=np.arange(start, start + 7))
            table.flush()

    writer = threading.Thread(target=write)
    writer.start()
    while writer.is_alive():
        seen = rows_in(tmp_path / "t")
        assert seen == list(range(len(seen)))
    table.close()
    assert pq.read_table(tmp_path / "t")["frame"].to_pylist() == list(range(2100))
    assert [file.name for file in tmp_path.iterdir()] == ["t"]


class Endless(Source):
    """A live camera that notes the memory in use at some frames, and fails after the last of them."""

    name = "endless"
    is_live = True
    camera = None

    def __init__(self, marks):
        self.marks = marks
        self.used = []
        self.number = 0

    def __iter__(self):
        image = np.random.default_rng(0).integers(0, 255, (60, 120, 3), np.uint8)
        for number in range(max(self.marks, default=-1) + 1):
            self.number = number
            if self.number in self.marks:
                gc.collect()
                self.used.append(tracemalloc.get_traced_memory()[0])
            yield Frame(self.number / 2, [image], index=self.number)
        raise TiepointError("unplugged")


def test_a_live_run_that_never_begins_leaves_the_earlier_result_in_place(bird, tmp_path, monkeypatch):
    api.track(bird, tmp_path, box=(20, 150, 80, 56), method="fast", frames=":2")
    before = {file.name: file.read_bytes() for file in tmp_path.iterdir()}
    monkeypatch.setattr("tiepoint.commands.track_view.open_source", lambda *_, **__: Endless([]))
    with pytest.raises(TiepointError, match=r"^unplugged$"):
        api.track("camera", tmp_path, box=(1, 1, 9, 9), method="fast")
    assert {file.name: file.read_bytes() for file in tmp_path.iterdir()} == before


@pytest.mark.cluster
def test_live_tracking_does_not_grow_as_walkers_come_and_go(tmp_path, monkeypatch):
    source = Endless([250, 1010])  # The preview holds eight frames at both.
    monkeypatch.setattr("tiepoint.commands.track_view.open_source", lambda *_, **__: source)
    monkeypatch.setattr("tiepoint.commands.track_sinks.RECENT_BATCHES", 1)
    monkeypatch.setattr("tiepoint.commands.sinks.MOST_IN_BATCH", 10)

    def walkers(images):
        left = source.number % 40 * 4
        return [
            Detections([[left, 5, left + 15, 50]], [0.9], ["person"]) if left < 100 else Detections.none()
        ]

    tracemalloc.start()
    try:
        with pytest.raises(TiepointError, match="unplugged, so the results end at frame 1010"):
            api.track("camera", tmp_path, find="person", detector=walkers)
    finally:
        tracemalloc.stop()
    assert np.diff(source.used)[0] / 760 < 100
    assert 24 <= len((tmp_path / "summary.csv").read_text().splitlines()) - 1 <= 26
