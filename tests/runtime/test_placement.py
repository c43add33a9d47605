"""When `auto` moves a network to a GPU, on a made-up clock."""

import math
from contextlib import ExitStack, nullcontext
from types import SimpleNamespace

import pytest

from tiepoint.runtime import placement
from tiepoint.runtime.progress import expecting

GPU_S = 0.03


@pytest.fixture
def run(monkeypatch):
    clock = SimpleNamespace(now_s=0.0, perf_counter=lambda: clock.now_s)

    def start_gpu(_):
        clock.now_s += placement.GPU_START_S
        return "cuda"

    monkeypatch.setattr(placement, "time", clock)
    monkeypatch.setattr(placement, "gpu_count", lambda: 1)
    monkeypatch.setattr(placement, "resolve_device", start_gpu)

    def run(frames, cpu_s, told):
        """The seconds that it takes, and where it ends."""
        place, done = placement.DeviceChoice("auto", GPU_S), []
        with expecting(told, done.__len__) if told else nullcontext():
            for frame in range(frames):
                with place.timing():
                    clock.now_s += cpu_s if place.device == "cpu" else GPU_S
                done.append(frame)
        return clock.now_s, place.device

    return run


@pytest.mark.parametrize("cpu_s", [0.02, 0.04, 0.09, 0.5])
@pytest.mark.parametrize("frames", [1, 30, 150, 220, 1000, 20_000])
def test_a_recording_takes_within_a_fifth_of_the_faster_devices_time(run, frames, cpu_s):
    assert run(frames, cpu_s, frames)[0] < 1.2 * min(frames * cpu_s, placement.GPU_START_S + frames * GPU_S)


def test_a_live_run_moves_at_once_if_the_gpu_is_faster(run):
    assert run(10, 0.09, math.inf)[1] == "cuda"
    assert run(1000, 0.02, math.inf)[1] == "cpu"


def test_a_loop_of_unknown_length_moves_when_it_has_lost_as_much_as_the_start_takes(run):
    assert run(190, 0.09, None)[1] == "cpu"
    assert run(210, 0.09, None)[1] == "cuda"


def test_time_that_six_targets_spend_at_once_counts_once(run):
    place = placement.DeviceChoice("auto", GPU_S)
    for _ in range(20):
        with ExitStack() as targets:
            for _ in range(6):
                targets.enter_context(place.timing())
            placement.time.now_s += 0.5
    assert place.device == "cpu"
