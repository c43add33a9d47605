import signal
import subprocess
import sys
import time

import cv2
import pytest
from camera_server import PASSWORD, camera_server
from test_stitch_default import GROUND, SIDE_BY_SIDE

from tiepoint.api import TiepointError, stitch, track
from tiepoint.io.rigs import write_rig
from tiepoint.io.video import read_video
from tiepoint.sources.addresses import without_secrets


@pytest.fixture
def cameras(tmp_path):
    write_rig(tmp_path / "rig.json", SIDE_BY_SIDE)
    with camera_server("rtsp", GROUND[:, :350]) as left, camera_server("http", GROUND[:, 162:]) as right:
        yield left, right


def record(cameras, folder):
    """Returns once the first second is on disk."""
    addresses, video = [camera.address for camera in cameras], folder / "out/panorama.mp4"
    command = [
        sys.executable,
        "-m",
        "tiepoint",
        "stitch",
        *addresses,
        "--rig",
        folder / "rig.json",
        "-o",
        folder / "out",
    ]
    process = subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.PIPE, text=True)
    deadline = time.monotonic() + 90
    while not (video.exists() and video.stat().st_size > 5000):
        assert process.poll() is None and time.monotonic() < deadline, process.kill() or process.communicate()
        time.sleep(0.1)
    return process


def test_a_live_camera_drops_out_and_rejoins_and_ctrl_c_ends_the_recording_whole(cameras, tmp_path):
    process, log = record(cameras, tmp_path), ""
    for is_on, news in ((False, "has no frames"), (True, "is in place")):
        cameras[1].is_on = is_on
        while not ("camera 2" in (line := process.stderr.readline()) and news in line):
            assert line, log
            log += line
        log += line
    time.sleep(1)
    process.send_signal(signal.SIGINT)
    log += "".join(process.communicate(timeout=60))
    assert process.returncode == 0, log

    is_whole = [cv2.PSNR(image, GROUND) > 25 for _, image in read_video(tmp_path / "out/panorama.mp4")]
    assert (is_whole[-1], all(is_whole)) == (True, False)
    assert PASSWORD not in log
    assert not any(PASSWORD.encode() in file.read_bytes() for file in (tmp_path / "out").iterdir())
    with pytest.raises(TiepointError, match="cannot be made again"):
        stitch([camera.address for camera in cameras], tmp_path / "out")
    with pytest.raises(TiepointError, match="cannot be made again"):
        stitch([tmp_path / "out/preview.jpg"] * 2, tmp_path / "out")


def test_a_killed_recording_still_plays(cameras, tmp_path):
    process = record(cameras, tmp_path)
    process.kill()
    process.communicate()
    assert cv2.PSNR(next(read_video(tmp_path / "out/panorama.mp4"))[1], GROUND) > 25


def test_live_cameras_are_calibrated_as_they_stream(cameras, tmp_path):
    result = stitch([camera.address for camera in cameras], tmp_path / "out", frames=":3")
    assert (result["scores"]["frames"], result["scores"]["overlap_ssim"] > 0.9) == (3, True)


def test_a_wrong_password_is_reported_without_being_repeated(cameras, tmp_path):
    with pytest.raises(TiepointError, match=r"^camera 1 \(rtsp://127.0.0.1:\d+\): .*401") as fault:
        stitch([cameras[0].address.replace(PASSWORD, "wr0ng"), cameras[1].address], tmp_path / "out")
    assert "wr0ng" not in str(fault.value)
    assert not (tmp_path / "out").exists()


@pytest.mark.parametrize(
    "address", ["rtsp://me:a@b c@cam:554/x", "rtsp://cam:554/user=me&password=abc", "rtsp:/me:abc@cam:554"]
)
def test_only_the_host_of_an_address_is_ever_shown(address):
    assert without_secrets(address) == "rtsp://cam:554"


@pytest.mark.parametrize(
    "address", ["http://cam/v.cgi?pwd=My@Secret", "rtsp://me:Secret/1@cam/x", "rtmp://cam/x?Secret"]
)
def test_no_refusal_repeats_a_password(address, tmp_path):
    for call in (
        lambda: track(address, tmp_path, box="1,1,9,9"),
        lambda: stitch(["a.mp4", address], tmp_path),
    ):
        with pytest.raises(TiepointError) as fault:
            call()
        assert "Secret" not in str(fault.value)
