"""What a robot needs of `Slam` inside its own loop."""

import gc
import subprocess
import sys
import threading

import cv2
import numpy as np
import pytest

from tests.slam import rooms
from tests.slam.rooms import CAMERA
from tiepoint import Detections, Frame, Masker, Slam, TiepointError
from tiepoint.core.poses import relative


def test_mapping_in_a_thread_gives_the_same_path(flown):
    slam = Slam(CAMERA.changed(imu=rooms.IMU), realtime=True)
    for frame in rooms.frames(*flown, "one", rooms.imu_samples(-1.1, 5)):
        slam.step(frame)
    truth = rooms.flight(flown[0])
    assert slam.finish().world_from_camera == pytest.approx(relative(truth[0], truth), abs=0.04)


def test_no_frame_but_the_first_waits_for_the_detector(flown):
    may_answer, calls = threading.Event(), []

    def detect(images):
        calls.append(len(calls) == 0 or may_answer.wait(60))
        return [Detections([[100, 60, 160, 200]], [0.9], ["person"]) for _ in images]

    slam = Slam(CAMERA, Masker(detect), realtime=True)
    steps = [slam.step(frame) for frame in rooms.frames(flown[0][:14], flown[1][:14], "depth")]
    assert calls == [True]
    may_answer.set()
    assert len(steps[0].culled.movable) == 1
    assert steps[-1].tracked


COMPILES_LATE = """
import gc, numpy as np, tiepoint as tp
from tests.slam import rooms

def loops():
    return sum(len(each.signatures) for each in gc.get_objects() if type(each).__name__ == "CPUDispatcher")

times_s = np.arange(12) / 10
slam = tp.Slam(rooms.CAMERA.changed(imu=rooms.IMU), tp.Masker(), realtime=True)
before = loops()
for frame in rooms.frames(times_s, rooms.shoot(times_s), "depth", rooms.imu_samples(-0.1, 2), blind=[9]):
    slam.step(frame)
print(before > 0, loops() - before)
"""


@pytest.mark.cluster
def test_nothing_is_compiled_once_a_real_time_run_has_begun():
    assert subprocess.check_output([sys.executable, "-c", COMPILES_LATE], text=True).split() == ["True", "0"]


def held_bytes(slam):
    """Of all the arrays that it reaches."""
    seen, waiting, total = set(), [slam], 0
    while waiting:
        each = waiting.pop()
        if id(each) not in seen and not isinstance(each, type | type(gc) | type(held_bytes)):
            seen.add(id(each))
            total += each.nbytes if isinstance(each, np.ndarray) else sys.getsizeof(each)
            waiting += gc.get_referents(each)
    return total


@pytest.mark.parametrize("scene", ["lost", "changing"])
def test_memory_stays_flat_without_a_history(scene, monkeypatch):
    """In the second, new posters keep covering most of a resting camera's view."""
    monkeypatch.setattr("tiepoint.slam.trajectory.RECENT", 10)
    monkeypatch.setattr("tiepoint.slam.backend.mapper.FIRST_TIDY", 500)
    random = np.random.default_rng(0)
    slam, sizes = Slam(CAMERA.resized((320, 240), (160, 120)), history=False), []
    image = np.zeros((120, 160), np.uint8)
    for number in range(240):
        if scene == "lost" or number % 2 == 0:
            kept = 50 if number and scene == "changing" else 0
            image[:, kept:] = cv2.resize(random.integers(0, 256, (30, 40), np.uint8), (160, 120))[:, kept:]
        image[0, 0] = number
        slam.step(Frame(number / 5, [image.copy()], np.full((120, 160), 2.0)))
        sizes += [held_bytes(slam)] if number in (119, 239) else []
    assert (sizes[1] - sizes[0]) / 120 < 500
    path = slam.finish()
    assert (len(path.states), path.scale, path.counts["gaps"] > 0) == (0, "metres", scene == "lost")


def test_the_steps_before_a_failing_one_are_kept(flown):
    class Failing(Masker):
        def keep(self, frame, *more):
            if frame.time_s > 0.45:
                raise OSError("the disk is full")
            return super().keep(frame, *more)

    slam = Slam(CAMERA, Failing(method="none"))
    with pytest.raises(OSError, match="disk"):
        list(map(slam.step, rooms.frames(*flown, "depth")))
    assert slam.finish().times_s == pytest.approx(flown[0][:15])


def test_a_clock_that_steps_back_is_named(flown):
    slam = Slam(CAMERA)
    slam.step(Frame(1, [flown[1][0][0]]))
    with pytest.raises(TiepointError, match="steps back"):
        slam.step(Frame(0, [flown[1][0][0]]))


def test_a_masker_that_masks_nothing_changes_nothing(flown):
    paths = []
    for masker in (None, Masker(method="none")):
        slam = Slam(CAMERA, masker)
        for frame in rooms.frames(flown[0][10:35], flown[1][10:35], "depth", blind=range(12, 16)):
            slam.step(frame)
        paths.append(slam.finish().world_from_camera)
    assert np.array_equal(*paths)


def test_the_covariance_is_as_large_as_the_errors(flown):
    slam = Slam(CAMERA)
    steps = [slam.step(frame) for frame in rooms.frames(*flown, "depth")][15:]
    truth = rooms.flight(flown[0])
    errors = np.array([step.world_from_camera for step in steps]) - relative(truth[0], truth)[15:]
    variance = np.mean([np.trace(step.covariance[:3, :3]) for step in steps])
    assert 1 / 4 < np.sqrt(np.square(errors[:, :3, 3]).sum(axis=1).mean() / variance) < 2
