import signal
import subprocess
import sys
import threading
import time
from itertools import islice

import cv2
import numpy as np
import pytest
from camera_server import PASSWORD, camera_server

import tiepoint as tp
from tiepoint.api import stitch, track
from tiepoint.lab.demo.render import photo
from tiepoint.runtime.threads import prefetch
from tiepoint.sources.addresses import without_secrets

CAT = cv2.GaussianBlur(photo("cat")[:240], (0, 0), 1)
VIEWS = CAT[:, :320], CAT[:, 100:420]


@pytest.fixture
def cameras():
    with camera_server("rtsp", VIEWS[0]) as left, camera_server("http", VIEWS[1]) as right:
        yield left, right


def shows(image, view):
    return cv2.PSNR(image, np.ascontiguousarray(view)) > 30


@pytest.mark.parametrize("side", [0, 1])
def test_one_camera_gives_its_frames_and_fits_a_calibration(cameras, side):
    source = tp.open(cameras[side].address, camera="600,600,319.5,239.5,640,480", frames=":3")
    assert (source.is_live, source.camera.fx, PASSWORD in source.name) == (True, 300, False)
    frames = list(source)
    assert [shows(frame.image, VIEWS[side]) for frame in frames] == [True] * 3
    assert np.all(np.diff([frame.time_s for frame in frames]) > 0)


def test_two_cameras_are_a_stereo_pair(cameras):
    frames = list(tp.open(cameras[0].address, cameras[1].address, frames=":2"))
    assert [list(map(shows, frame.views, VIEWS)) for frame in frames] == [[True, True]] * 2


def test_a_rigs_camera_drops_out_and_rejoins(cameras):
    frames = iter(tp.open([camera.address for camera in cameras]))
    for is_on in (True, False, True):
        cameras[1].is_on = is_on
        assert any((frame.images[1] is not None) == is_on for frame in islice(frames, 300))
    frames.close()


def test_closing_ends_a_wait_for_a_camera_that_is_down(cameras):
    source = tp.open(cameras[1].address)
    frames = prefetch(source, 1)
    next(frames)
    cameras[1].is_on = False
    threading.Timer(0.5, source.close).start()
    assert len(list(frames)) < 100


def test_ctrl_c_keeps_the_work_though_the_camera_is_down(cameras, tmp_path):
    command = [sys.executable, "-m", "tiepoint", "track", cameras[1].address, "--box", "40,60,80,80"]
    with subprocess.Popen([*command, "-o", tmp_path / "out"], stderr=subprocess.PIPE, text=True) as process:
        try:
            while cameras[1].sent < 15:
                assert process.poll() is None, process.stderr.read()
                time.sleep(0.1)
            cameras[1].is_on = False
            assert "calling again" in process.stderr.readline()
            process.send_signal(signal.SIGINT)
            assert process.wait(60) == 0
        finally:
            process.kill()
    assert (tmp_path / "out/boxes.txt").read_text().startswith("41.00,61.00")
    assert not any(PASSWORD.encode() in file.read_bytes() for file in (tmp_path / "out").iterdir())


@pytest.mark.parametrize("name", ["webcam:1", "/dev/video1"])
def test_a_webcam_is_read_by_its_number_and_released(monkeypatch, name):
    in_use = set()

    class Device:
        def __init__(self, number):
            self.isOpened = lambda: number == 1
            self.release = lambda: in_use.discard(number)
            in_use.add(number)

        def read(self):
            time.sleep(0.02)
            return True, VIEWS[0]

    monkeypatch.setattr(cv2, "VideoCapture", Device)
    assert [frame.size for frame in tp.open(name, frames=":2")] == [(320, 240)] * 2
    with pytest.raises(tp.TiepointError, match=r"^webcam:2: no such webcam"):
        list(tp.open("webcam:2"))
    assert not in_use


def test_a_wrong_password_is_reported_without_being_repeated(cameras):
    with pytest.raises(tp.TiepointError, match=r"^camera 1 \(rtsp://127.0.0.1:\d+\): .*401") as fault:
        list(tp.open([cameras[0].address.replace(PASSWORD, "wr0ng"), cameras[1].address]))
    assert "wr0ng" not in str(fault.value)


@pytest.mark.parametrize(
    "address", ["rtsp://me:a@b c@cam:554/x", "rtsp://cam:554/user=me&password=abc", "rtsp:/me:abc@cam:554"]
)
def test_only_the_host_of_an_address_is_ever_shown(address):
    assert without_secrets(address) == "rtsp://cam:554"


@pytest.mark.parametrize("address", ["rtmp://cam/x?Secret", "rtsp:/me:Secret/1@cam/x", "me:Secret@cam/x"])
def test_no_refusal_repeats_a_password(address, tmp_path):
    """None of these is called."""
    video = tmp_path / "a.mp4"
    video.touch()
    for call in (
        lambda: track(address, tmp_path, box="1,1,9,9"),
        lambda: stitch([video, address], tmp_path),
        lambda: tp.open(tmp_path / "a.png", camera=address),
        lambda: tp.open(tmp_path / "a.png", times=address),
    ):
        cv2.imwrite(str(tmp_path / "a.png"), CAT)
        with pytest.raises(tp.TiepointError) as fault:
            call()
        assert "Secret" not in str(fault.value)
