"""Cameras that fail, or whose clocks differ."""

import cv2
import numpy as np
import pytest
from test_stitch_default import GROUND, QUICK, SIDE_BY_SIDE

import tiepoint as tp
from tiepoint.api import TiepointError, stitch
from tiepoint.io.rigs import write_rig
from tiepoint.io.video import read_video, write_video
from tiepoint.lab.demo.render import paste, person

WALKER = cv2.resize(person(), (33, 44))
RATE = 10


def scene(number, nearer_px=0):
    """Someone wanders about the overlap. `nearer_px` is their parallax."""
    x = 235 + 55 * np.sin(number / 7) + nearer_px
    return paste(GROUND, WALKER, int(x), int(130 + 60 * np.sin(number / 11)))


def frames(left, right, count):
    return [tp.Frame(n / RATE, [left(n)[:, :350], right(n)[:, 162:]], index=n) for n in range(count)]


def worded(image, words, y):
    return cv2.putText(image.copy(), words, (200, y), cv2.FONT_HERSHEY_SIMPLEX, 0.8, (255, 255, 255), 2)


@pytest.mark.parametrize(
    ("screen", "state"),
    [
        (lambda n: scene(9), "frozen"),
        (lambda n: worded(scene(9), f"12:00:{n // RATE}", 25), "frozen"),
        (lambda n: GROUND * 0, "blank"),
        (lambda n: worded(np.full_like(GROUND, (200, 0, 0)), "NO SIGNAL", 150), "blank"),
        (lambda n: np.full_like(GROUND, 128), "blank"),
    ],
    ids=["frozen", "frozen under a running clock", "black", "blue", "grey"],
)
def test_a_failed_camera_is_named_its_neighbour_covers_and_it_comes_back(screen, state):
    stitcher = tp.Stitcher.from_rig(SIDE_BY_SIDE)
    results = list(map(stitcher.step, frames(scene, lambda n: screen(n) if 10 <= n < 30 else scene(n), 32)))
    assert [results[n].states for n in (9, 29, 31)] == [{0: "ok", 1: own} for own in ("ok", state, "ok")]
    for number in range(14, 30):
        assert cv2.absdiff(results[number].panorama, scene(number))[:, :345].max() < 30, number


def test_a_still_scene_is_no_fault():
    stitcher = tp.Stitcher.from_rig(SIDE_BY_SIDE)
    results = [stitcher.step(tp.Frame(n / 2, [GROUND[:, :350], GROUND[:, 162:]])) for n in range(50)]
    assert {state for result in results for state in result.states.values()} == {"ok"}


def test_a_night_with_a_few_lights_is_not_blank():
    night = cv2.circle(np.full_like(GROUND, 8), (440, 100), 6, (255, 255, 255), cv2.FILLED)
    result = tp.Stitcher.from_rig(SIDE_BY_SIDE).step(tp.Frame(0, [night[:, :350], night[:, 162:]]))
    assert (result.states[1], result.panorama[100, 440].min() > 200) == ("ok", True)


@pytest.mark.parametrize("last", [20, 0], ids=["later", "from the start"])
def test_a_camera_whose_noise_stops_is_frozen_though_nobody_walks_by(last):
    def noisy(number):
        return cv2.add(GROUND, np.random.default_rng(number).integers(0, 8, GROUND.shape, np.uint8))

    stitcher = tp.Stitcher.from_rig(SIDE_BY_SIDE)
    states = [
        stitcher.step(tp.Frame(n / 4, [noisy(n)[:, :350], noisy(min(n, last))[:, 162:]])).states
        for n in range(64)
    ]
    assert (states[last + 30], states[last + 43]) == ({0: "ok", 1: "ok"}, {0: "ok", 1: "frozen"})


def test_a_camera_that_starts_black_is_calibrated_once_it_shows():
    given = frames(scene, lambda n: scene(n) * np.uint8(n > 25), 45)
    assert tp.Stitcher.calibrate(given, settings=QUICK).rig.size == pytest.approx((512, 300), abs=5)


@pytest.mark.parametrize("lag", [0, 4, -23])
def test_the_offset_between_two_recordings_is_measured(lag):
    stitcher = tp.Stitcher.from_rig(SIDE_BY_SIDE)
    stitcher.measure_offsets(frames(scene, lambda n: scene(n + lag), 90))
    assert stitcher.offsets_s[1] - stitcher.offsets_s[0] == pytest.approx(lag / RATE)


def test_parallax_is_not_taken_for_an_offset():
    stitcher = tp.Stitcher.from_rig(SIDE_BY_SIDE)
    stitcher.measure_offsets(frames(scene, lambda n: scene(n, nearer_px=14), 90))
    assert stitcher.offsets_s == {0: 0, 1: 0}


@pytest.mark.parametrize("lag", [0, 8, -5])
def test_like_cars_at_like_intervals_give_no_offset_rather_than_a_wrong_one(lag):
    def road(number):
        return paste(GROUND, WALKER, 130 + 18 * (number % 13), 130)

    stitcher = tp.Stitcher.from_rig(SIDE_BY_SIDE)
    stitcher.measure_offsets(frames(road, lambda n: road(n + lag), 90))
    assert stitcher.offsets_s == {0: 0, 1: 0}


def test_a_stream_is_corrected_once_its_offset_is_known_even_in_a_reused_buffer():
    def stream():
        buffer = np.empty((300, 350, 3), np.uint8)
        for frame in frames(scene, lambda n: scene(n + 5), 60):
            buffer[:] = frame.images[1]
            yield tp.Frame(frame.time_s, [frame.images[0], buffer])

    corrected = tp.Stitcher.from_rig(SIDE_BY_SIDE).synchronise(stream())
    agree = [np.array_equal(frame.images[0][:, 162:], frame.images[1][:, :188]) for frame in corrected]
    assert (len(agree), any(agree[:30]), all(agree[50:60])) == (65, False, True)


def test_an_offset_by_hand_lines_the_files_up_and_loses_no_frame(tmp_path):
    write_rig(tmp_path / "rig.json", SIDE_BY_SIDE)
    given = frames(scene, lambda n: scene(n + 3), 10)
    inputs = [tmp_path / "a.mp4", tmp_path / "b.mp4"]
    for view, path in enumerate(inputs):
        write_video(path, [(frame.time_s, frame.images[view]) for frame in given])
    result = stitch(inputs, tmp_path / "out", rig=tmp_path / "rig.json", offset=[0, 0.3])
    panoramas = [image for _, image in read_video(tmp_path / "out/panorama.mp4")]
    assert (len(panoramas), result["offsets_s"]) == (13, [0, 0.3])
    assert min(cv2.PSNR(panoramas[n], scene(n)) for n in range(3, 10)) > 32
    for offset, fault in (([1], "a number for each of the 2"), ([0, 60], "may be 10 s apart")):
        with pytest.raises(TiepointError, match=fault):
            stitch(inputs, tmp_path / "out", rig=tmp_path / "rig.json", offset=offset)
