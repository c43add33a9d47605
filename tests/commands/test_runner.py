"""Nothing is lost: neither the user's files nor the work before a fault."""

import os
import subprocess
import sys
import weakref

import cv2
import numpy as np
import pytest

from tiepoint import Detections, Frame, TiepointError
from tiepoint.commands.cli import main as command_line
from tiepoint.commands.runner import running
from tiepoint.commands.sinks import Collector, Sampler, TableSink
from tiepoint.core.perception import Perception
from tiepoint.io.tables import read_table
from tiepoint.sources.base import Source


class Counting(Source):
    name = "counting"

    def __init__(self, count, end=None):
        self.count = count
        self.end = end

    def __iter__(self):
        yield from (Frame(n / 10, [np.full((4, 4), n, np.uint8)], index=n) for n in range(self.count))
        if self.end:
            raise self.end


class Brightness:
    def __init__(self, detector=None, **options):
        self.perception = Perception(detector, **options)

    def step(self, frame):
        return self.perception(frame)

    def finish(self):
        return "done"


def count_into(output, source, inputs=(), writes=("cameras.parquet",)):
    with running(output, "count", inputs, writes) as run:
        table = TableSink(run.table("cameras", {}), lambda frame: {"view": int(frame.image[0, 0, 0])})
        run.feed(source, Brightness(), [table])
        return run.report({}, {})


@pytest.mark.parametrize("name", ["out", "run-2027-01-01T10:00", os.fsdecode(b"caf\xe9")])
def test_the_work_before_a_damaged_frame_is_written_and_the_run_fails(tmp_path, monkeypatch, name):
    monkeypatch.chdir(tmp_path)
    with pytest.raises(TiepointError, match=r"cut short, so the results end at frame 39"):
        count_into(name, Counting(40, TiepointError(f"{name}.jpg: cut short")))
    assert read_table(tmp_path / name / "cameras.parquet", "cameras")["view"].tolist() == list(range(40))


def test_a_damaged_first_frame_leaves_nothing(tmp_path):
    with pytest.raises(TiepointError, match=r"^cut short$"):
        count_into(tmp_path / "out", Counting(0, TiepointError("cut short")))
    assert not (tmp_path / "out").exists()


def test_a_broken_truth_costs_only_its_scores(tmp_path):
    with pytest.raises(TiepointError, match=r"truth\.txt"), running(tmp_path, "count", [], []) as run:
        assert run.optional((tmp_path / "truth.txt").read_text) is None
        run.report({"frames": 3}, {})
    assert (tmp_path / "metrics.json").exists()


def test_a_users_file_in_the_way_is_refused_before_the_work(tmp_path):
    (tmp_path / "cameras.parquet").write_text("mine")
    with pytest.raises(TiepointError, match="did not write this"):
        count_into(tmp_path, Counting(0, AssertionError("the work began")))
    assert {file.name: file.read_text() for file in tmp_path.iterdir()} == {"cameras.parquet": "mine"}


def test_a_users_file_found_in_the_way_at_the_end_costs_neither_it_nor_the_work(tmp_path):
    (tmp_path / "cameras.parquet").write_text("mine")
    with pytest.raises(TiepointError, match="so the result is in"):
        count_into(tmp_path, Counting(3), writes=())
    assert (tmp_path / "cameras.parquet").read_text() == "mine"
    assert len(read_table(next(tmp_path.glob("result-*/cameras.parquet")), "cameras")["frame"]) == 3


def test_an_earlier_output_that_is_now_an_input_is_neither_replaced_nor_deleted(tmp_path):
    count_into(tmp_path, Counting(3))
    with pytest.raises(TiepointError, match="is an input"):
        count_into(tmp_path, Counting(5), inputs=[tmp_path / "cameras.parquet"])
    with running(tmp_path, "count", [tmp_path / "cameras.parquet"], []) as run:
        run.report({}, {})
    assert len(read_table(tmp_path / "cameras.parquet", "cameras")["frame"]) == 3


def test_a_second_run_is_refused_and_a_killed_one_is_cleared_away(tmp_path):
    script = "import sys; from tiepoint.commands.runner import running\n"
    script += "with running(sys.argv[1], 'count', [], []): print(flush=True); input()"
    command = [sys.executable, "-c", script, tmp_path]
    with subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE) as first:
        first.stdout.readline()
        with pytest.raises(TiepointError, match="another run is writing"):
            count_into(tmp_path, Counting(3))
        first.kill()
    assert list(tmp_path.glob(".partial-*"))
    count_into(tmp_path, Counting(3))
    assert {file.name for file in tmp_path.iterdir()} == {".tiepoint.json", "cameras.parquet", "metrics.json"}


def test_the_detector_sees_each_due_frame_once_and_results_keep_their_frames(tmp_path):
    seen = []

    def detector(images):
        seen.extend(int(image[0, 0, 0]) for image in images)
        return [Detections([[0, 0, 1, 1]], [1], [image[0, 0, 0]]) for image in images]

    labels = Collector(lambda _, frame: frame.detections and frame.detections[0].labels[0])
    with running(tmp_path, "count", [], []) as run:
        assert run.feed(Counting(8), Brightness(detector, detect_every=3, batch=4), [labels]) == "done"
    assert seen == [0, 3, 6]
    assert labels.values == ["0", None, None, "3", None, None, "6", None]


def test_a_preview_holds_a_few_evenly_spaced_frames_however_long_the_run():
    sampler = Sampler(8)
    frames = weakref.WeakSet()
    for frame in Counting(200):
        frames.add(frame)
        sampler.add(frame, None)
    assert [kept.index for kept, _ in sampler.samples] == list(range(0, 200, 32))
    assert len(frames) == 8


def exit_message(monkeypatch, *arguments):
    monkeypatch.setattr(sys, "argv", ["tiepoint", *arguments])
    monkeypatch.setattr(command_line.signal, "signal", lambda *_: None)
    with pytest.raises(SystemExit) as stopped:
        command_line.main()
    return str(stopped.value.code)


@pytest.mark.parametrize(
    "arguments",
    [
        "{}",
        "evaluate a b {} -o out",
        "evaluate {} b -o out",
        "evaluate a b --align={} -o out",
        "locate {} 1 2 3",
        "match a b --frames {} -o out",
        "register {} b -o out",
    ],
)
def test_no_message_repeats_a_cameras_password(monkeypatch, capsys, tmp_path, arguments):
    monkeypatch.chdir(tmp_path)
    words = [word.format("rtsp://admin:hun'ter2@127.0.0.1:9/live") for word in arguments.split()]
    said = exit_message(monkeypatch, *words) + "".join(capsys.readouterr())
    assert "rtsp://127.0.0.1" in said
    assert "ter2" not in said


@pytest.mark.parametrize(
    "address", ["admin:hunter2@127.0.0.1:9/s", "127.0.0.1:9/cgi?user=a&password=hunter2"]
)
@pytest.mark.parametrize("arguments", ["{}", "evaluate {} b -o out", "match {} -o out"])
def test_nor_one_typed_without_its_scheme(monkeypatch, capsys, tmp_path, arguments, address):
    monkeypatch.chdir(tmp_path)
    said = exit_message(monkeypatch, *arguments.format(address).split()) + "".join(capsys.readouterr())
    assert "127.0.0.1" in said
    assert "hunter2" not in said


def test_opencv_out_of_memory_is_one_line(monkeypatch):
    def exhaust(*_, **__):
        cv2.resize(np.zeros((2, 2, 4)), (2**24, 2**24))

    monkeypatch.setattr("tiepoint.commands.evaluate.check_name", exhaust)
    assert "out of memory" in exit_message(monkeypatch, "evaluate", "a", "b", "-o", "out")
