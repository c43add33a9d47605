"""Live streams' own clocks. The first tests run on a made-up clock of ours."""

import threading
import time
from contextlib import contextmanager, suppress
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from itertools import count, islice, pairwise

import numpy as np
import pytest
from camera_server import PASSWORD, camera_server
from media import encode, number_of, numbered

import tiepoint as tp
from tiepoint.sources.live.playout import CATCH_UP, STEADY, Playout


def played(own_s, arrivals_s, speed=CATCH_UP):
    """The stamps of the frames that are handed on by a reader which waits for each, and the notes."""
    notes = []
    playout = Playout(speed, notes.append)
    stamps = []
    for own, arrival in zip(own_s, arrivals_s, strict=True):
        stamp = playout(own, max(arrival, stamps[-1].release_s if stamps else 0))
        stamps += [stamp] if stamp else []
    return stamps, notes


def test_frames_that_come_a_segment_at_a_time_are_handed_on_evenly():
    own_s = np.arange(500) / 25
    stamps, notes = played(own_s, 100 + own_s // 4 * 4, STEADY)
    assert ([stamp.own_s for stamp in stamps], notes) == (own_s[100:].tolist(), [])
    assert np.diff([stamp.release_s for stamp in stamps]) == pytest.approx(0.05, abs=0.031)


def test_the_delay_after_a_stall_shows_as_age_and_wears_off():
    own_s = np.arange(500) / 25
    stamps, _ = played(own_s, 100 + np.where((own_s > 4) & (own_s < 6), 6, own_s))
    ages_s = [stamp.release_s - stamp.taken_s for stamp in stamps]
    assert (len(stamps), max(ages_s), ages_s[-1]) == (
        499,
        pytest.approx(2, abs=0.1),
        pytest.approx(0, abs=1e-6),
    )


def test_a_camera_that_is_a_little_slower_than_its_stamps_does_not_grow_old():
    own_s = np.arange(3000) / 25
    stamps, _ = played(own_s, 1.05 * own_s)
    assert stamps[-1].release_s - stamps[-1].taken_s < 0.01


@pytest.mark.parametrize(
    ("clock", "cause"),
    [
        (lambda t: t - 3600 * (t > 9), "stepped back"),
        (lambda t: t + 3600 * (t > 9), "jumped"),
        (lambda t: 3 * t, "fast"),
    ],
)
def test_a_clock_that_cannot_be_right_is_named_and_holds_no_frame_for_long(clock, cause):
    arrivals_s = np.arange(3000) / 25
    stamps, notes = played(clock(arrivals_s), arrivals_s)
    assert [cause in note for note in notes] == [True]
    assert stamps[-1].release_s == arrivals_s[-1]


@contextmanager
def serving(answer):
    """`answer(path)` gives the parts of a reply whose length is not stated."""

    class Handler(BaseHTTPRequestHandler):
        def do_GET(self):
            with suppress(OSError):
                self.wfile.write(b"HTTP/1.0 200 OK\r\n\r\n")
                for part in answer(self.path):
                    self.wfile.write(part)

    with ThreadingHTTPServer(("127.0.0.1", 0), Handler) as server:
        threading.Thread(target=server.serve_forever, args=(0.05,), daemon=True).start()
        try:
            yield f"http://127.0.0.1:{server.server_port}"
        finally:
            server.shutdown()


def assert_keeps_the_cameras_times(frames):
    """Frames may be skipped on a busy machine. Those that come are 0.1 s apart for each that was filmed."""
    numbers = np.array([number_of(frame.image) for frame in frames])
    assert [frame.time_s for frame in frames] == pytest.approx((numbers - numbers[0]) / 10, abs=1e-3)


def test_live_hls_keeps_the_cameras_times(tmp_path):
    for part in range(5):
        encode(tmp_path / f"{part}.ts", [numbered(5 * part + n) for n in range(5)], start=5 * part + 10)
    calls = count()

    def answer(path):
        if path.endswith(".ts"):
            return [(tmp_path / path[1:]).read_bytes()]
        entries = "".join(f"#EXTINF:0.5,\n{part}.ts\n" for part in range(min(next(calls) + 1, 5)))
        return [f"#EXTM3U\n#EXT-X-TARGETDURATION:1\n#EXT-X-MEDIA-SEQUENCE:0\n{entries}".encode()]

    with serving(answer) as address:
        assert_keeps_the_cameras_times(list(tp.open(f"{address}/live.m3u8", frames=":6")))


def test_fragmented_mp4_is_a_camera_but_a_whole_mp4_is_a_file(tmp_path):
    pictures = [numbered(number) for number in range(25)]
    live = encode(tmp_path / "a.mp4", pictures, {"movflags": "empty_moov+default_base_moof+frag_keyframe"})
    whole = encode(tmp_path / "b.mp4", pictures, {"movflags": "faststart"})

    def answer(path):
        for part in np.array_split(np.frombuffer((tmp_path / path[1:]).read_bytes(), np.uint8), 25):
            yield part.tobytes()
            time.sleep(0.1 * (path == "/a.mp4"))

    with serving(answer) as address:
        assert_keeps_the_cameras_times(list(tp.open(f"{address}/{live.name}", frames=":4")))
        with pytest.raises(tp.TiepointError, match="is a file and not a live camera"):
            list(tp.open(f"{address}/{whole.name}"))


def test_a_live_run_goes_on_when_the_cameras_clock_steps_back():
    with camera_server("rtsp", numbered(3)) as camera:
        source = tp.open(camera.address)
        frames = iter(source)
        seen = list(islice(frames, 2))
        camera.clock_shift -= 3
        while not source.notes:
            seen.append(next(frames))
        seen += islice(frames, 2)
        frames.close()
    assert "its clock stepped back" in source.notes[0]
    assert all(before.time_s < after.time_s for before, after in pairwise(seen))


def test_a_rig_that_waits_says_why_each_picture_is_missing_and_takes_a_camera_back():
    with camera_server("http", numbered(3)) as camera:
        camera.is_on = False
        frames = iter(tp.open([camera.address, camera.address.replace(PASSWORD, "wr0ng")], waits=True))
        for is_on, fault in (False, "connecting"), (True, None), (False, "lost"):
            camera.is_on = is_on
            frame = next(frame for frame in islice(frames, 300) if frame.faults == [fault, "refused"])
            assert [image is None for image in frame.images] == [not is_on, True]
            assert frame.taken_at <= time.time()
        frames.close()
