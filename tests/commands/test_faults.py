"""A fault at every stage of every job: what was done is written, and one line says where it ends and why."""

import itertools
import json
import os
import signal

import numpy as np
import pyarrow.parquet as pq
import pytest

from tiepoint import Detections, Slam, StereoMatcher, Stitcher, TiepointError, Tracker, api
from tiepoint.commands.runner import Run
from tiepoint.commands.sinks import Sink
from tiepoint.io.images import write_image
from tiepoint.io.video import read_video
from tiepoint.lab.demo.render import photo
from tiepoint.sources.base import Source

FRAMES = 40  # More than the job and its perception can run ahead of the sinks.
AT = 3
STAGES = ["source", "job", "sink", "finish", "report", "ctrl-c"]


def nothing(images):
    return [Detections.none() for _ in images]


@pytest.fixture(scope="module")
def scene(tmp_path_factory):
    """A camera that slides along a wall, with its depth and a second view."""
    folder = tmp_path_factory.mktemp("wall")
    wall = photo("coffee")[100:220]
    for number in range(FRAMES):
        for name, shift in ("rgb", 0), ("right", 8):
            write_image(folder / f"{name}/{number:03}.png", wall[:, 2 * number + shift + 150 :][:, :200])
        write_image(folder / f"depth/{number:03}.png", np.full((120, 200), 2000, np.uint16))
    return folder


def run_job(name, scene, out):
    with_depth = {"camera": "200,200,100,60", "depth_scale": 1000}
    return {
        "cull": lambda: api.cull(scene, out, detector=nothing, keypoints=100, **with_depth),
        "odometry": lambda: api.odometry(scene, out, **with_depth),
        "match": lambda: api.match(scene / "rgb", scene / "right", out, detector=nothing, keypoints=100),
        "stitch": lambda: api.stitch(
            [scene / "rgb", scene / "right"], out, offset=[0, 0], method="sift", keypoints=200
        ),
        "track": lambda: api.track(scene / "rgb", out, box=(120, 30, 40, 40), method="fast"),
    }[name]()


JOBS = {
    "cull": (Slam, ["poses", "keypoints"]),
    "odometry": (Slam, ["poses"]),
    "match": (StereoMatcher, ["matches"]),
    "stitch": (Stitcher, ["overlaps"]),
    "track": (Tracker, ["boxes"]),
}


class Failing(Sink):
    def __init__(self, fault):
        self.fault = fault

    def add(self, frame, result):
        if frame.index == AT:
            self.fault()


def fail(*_, **__):
    raise ZeroDivisionError("injected")


def inject(patch, stage, job):
    """Returns the frames that were stepped."""
    stepped = []
    step, feed, frames = job.step, Run.feed, Source.__iter__

    def watched_step(self, frame):
        if stage == "job" and frame.index == AT:
            fail()
        result = step(self, frame)
        stepped.append(frame.index)
        return result

    def damaged(self):
        yield from itertools.islice(frames(self), AT)
        fail()

    def faulty_feed(self, source, job, sinks):
        if stage == "source":
            patch.setattr(Source, "__iter__", damaged)
        faults = {"sink": fail, "ctrl-c": lambda: os.kill(os.getpid(), signal.SIGINT)}
        return feed(self, source, job, [*([Failing(faults[stage])] if stage in faults else []), *sinks])

    patch.setattr(job, "step", watched_step)
    patch.setattr(Run, "feed", faulty_feed)
    if stage == "finish":
        patch.setattr(job, "finish", fail)
    if stage == "report":
        reports = iter([fail, Run.report])
        patch.setattr(Run, "report", lambda *given: next(reports)(*given))
    return stepped


@pytest.mark.parametrize("stage", STAGES)
@pytest.mark.parametrize("name", JOBS)
def test_every_step_that_was_taken_is_written(scene, tmp_path, monkeypatch, name, stage):
    job, tables = JOBS[name]
    stepped = inject(monkeypatch, stage, job)
    with pytest.raises(KeyboardInterrupt if stage == "ctrl-c" else TiepointError) as ended:
        run_job(name, scene, tmp_path)

    done = sorted(set(stepped))
    least, most = {
        "source": (AT, AT),
        "job": (AT, AT),
        "finish": (FRAMES, FRAMES),
        "report": (FRAMES, FRAMES),
    }.get(stage, (AT + 1, FRAMES - 1))
    assert least <= len(done) <= most
    for table in tables:
        assert sorted(set(pq.read_table(tmp_path / f"{table}.parquet")["frame"].to_pylist())) == done
    for text in {"poses": ["poses.txt", "trajectory.txt"], "boxes": ["boxes.txt"]}.get(tables[0], []):
        assert len((tmp_path / text).read_text().splitlines()) == len(done)
    if name == "stitch":
        assert len(list(read_video(tmp_path / "panorama.mp4"))) == len(done)
    [line] = str(ended.value).splitlines()
    assert ("interrupted" if stage == "ctrl-c" else "injected") in line
    assert (f"end at frame {done[-1]};" in line) == (len(done) < FRAMES)
    assert line.startswith(json.loads((tmp_path / "metrics.json").read_text())["notes"][-1])


def test_a_run_that_is_cut_short_keeps_the_whole_one_before_it(scene, tmp_path, monkeypatch):
    run_job("track", scene, tmp_path)
    whole = (tmp_path / "tracks.csv").read_bytes()
    inject(monkeypatch, "job", Tracker)
    with pytest.raises(TiepointError):
        run_job("track", scene, tmp_path)
    assert [file.read_bytes() for file in tmp_path.glob("earlier/*/tracks.csv")] == [whole]


@pytest.mark.parametrize(
    ("box", "cause"), [("900,10,20,20@30", "outside"), ("9,9,20,20@40", "the last is 39")]
)
def test_a_later_target_that_cannot_be_right_is_refused_before_the_work(scene, tmp_path, box, cause):
    with pytest.raises(TiepointError, match=cause):
        api.track(scene / "rgb", tmp_path / "out", box=["120,30,40,40", box], method="fast")
    assert not (tmp_path / "out").exists()
