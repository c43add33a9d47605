"""A station's cameras on loopback: the recording, the live view and publishing."""

import io
import json
import re
import signal
import socket
import subprocess
import sys
import threading
import time
from contextlib import ExitStack, closing, suppress
from itertools import islice

import cv2
import httpx
import numpy as np
import pytest
from camera_server import PASSWORD, camera_server
from PIL import Image
from programs import chromium, eventually, fits_window, free_port, program, script_errors, started
from test_stitch_default import GROUND, SIDE_BY_SIDE

import tiepoint as tp
from tiepoint.api import TiepointError, stitch
from tiepoint.commands.publisher import Publisher
from tiepoint.io.rigs import write_rig
from tiepoint.io.segments import Retention, Segments
from tiepoint.io.video import read_video
from tiepoint.web.live_view import LiveView

VIEWS = {"left": GROUND[:, :350].copy(), "right": GROUND[:, 162:].copy()}


def stitching(addresses, *options):
    command = sys.executable, "-m", "tiepoint", "stitch", *addresses, *options
    return started(*command, stdout=subprocess.PIPE, stderr=subprocess.STDOUT)


def states_of(url):
    return [camera["state"] for camera in httpx.get(url + "health", trust_env=False).json()["cameras"]]


def decoded(response):
    return np.array(Image.open(io.BytesIO(response.content)))[..., ::-1].copy()


@pytest.fixture
def cameras(tmp_path):
    write_rig(tmp_path / "rig.json", SIDE_BY_SIDE)
    with camera_server("rtsp", VIEWS["left"]) as left, camera_server("http", VIEWS["right"]) as right:
        yield left, right


def test_a_killed_station_leaves_its_recording_and_a_restart_carries_on_with_its_rig(cameras, tmp_path):
    addresses = [camera.address for camera in cameras]
    out = tmp_path / "out"
    with stitching(addresses, "-o", out, "--segment", "2s") as process:
        eventually(lambda: len(list(out.glob("recording/*.mp4"))) > 1 or process.poll())
        first = min(out.glob("recording/*.mp4"))
        eventually(lambda: max(out.glob("recording/*.mp4")).stat().st_size > 5000)
    assert re.fullmatch(r"\d{4}-\d\d-\d\dT\d\d-\d\d-\d\dZ.mp4", first.name)
    before = {file: file.read_bytes() for file in (first, out / "rig.json")}

    cameras[1].is_on = False  # So it could not calibrate again.
    with stitching(addresses, "-o", out, "--serve", "0") as process:
        url = process.stdout.readline().split()[-1]
        eventually(lambda: states_of(url) == ["ok", "missing"])
        cameras[1].is_on = True
        eventually(lambda: states_of(url) == ["ok", "ok"])
        process.send_signal(signal.SIGINT)
        log = process.communicate(timeout=60)[0]
    assert process.returncode == 0, log
    assert {file: file.read_bytes() for file in before} == before
    lines = map(json.loads, (out / "recording/states.jsonl").read_text().splitlines())
    assert [line["state"] for line in lines if line["view"] == 1][-3:] == ["ok", "missing", "ok"]
    *_, (_, last) = read_video(max(out.glob("recording/*.mp4")))
    assert (
        cv2.PSNR(
            cv2.resize(last, (64, 38), interpolation=cv2.INTER_AREA),
            cv2.resize(GROUND, (64, 38), interpolation=cv2.INTER_AREA),
        )
        > 20
    )
    assert not any(PASSWORD.encode() in file.read_bytes() for file in out.rglob("*") if file.is_file())
    assert PASSWORD not in log
    with pytest.raises(TiepointError, match="holds a live recording"):
        stitch([out / "preview.jpg"] * 2, out)


def test_a_start_waits_for_cameras_that_are_down_or_refuse_their_password(cameras, tmp_path):
    for camera in cameras:
        camera.is_on = False
    addresses = cameras[0].address.replace(PASSWORD, "wrong"), cameras[1].address
    with stitching(
        addresses, "--rig", tmp_path / "rig.json", "-o", tmp_path / "out", "--serve", "0"
    ) as process:
        url = process.stdout.readline().split()[-1]
        eventually(lambda: states_of(url) == ["refused", "missing"])
        cameras[1].is_on = True
        eventually(lambda: states_of(url) == ["refused", "ok"])
        cameras[1].image = cv2.resize(VIEWS["right"], (176, 150))
        eventually(lambda: states_of(url) == ["refused", "resized"])


def test_the_age_is_counted_from_the_camera_and_a_page_learns_that_the_run_has_ended():
    view = LiveView(0, lambda frame, _: frame.image, state=str, legend={"kept": (0, 128, 255)})
    with httpx.Client(base_url=view.url, trust_env=False) as web:
        view.add(tp.Frame(0, [GROUND], taken_at=time.time() - 3.5), "tracked")
        health = web.get("health").json()
        assert (health["status"], health["state"], health["legend"]) == (
            "late",
            "tracked",
            {"kept": "#ff8000"},
        )
        assert float(web.get("frame.jpg").headers["X-Age"]) >= 3.5
        threading.Thread(target=view.close).start()
        eventually(lambda: web.get("health").json()["status"] == "ended")


def test_only_unchanged_segments_of_its_own_are_deleted(tmp_path):
    def record(keep):
        with closing(Segments(tmp_path, Retention.parse("1s", keep))) as segments:
            for second in range(3):
                segments.add(second, GROUND)

    stranger = tmp_path / "2001-01-01T00-00-00Z.mp4"
    stranger.write_bytes(b"a user's own")
    record(None)
    edited, *others = sorted(set(tmp_path.glob("*.mp4")) - {stranger})
    assert len(others) == 2
    size = edited.stat().st_size
    edited.write_bytes(b"trimmed by a user")
    record("1h")
    assert len(list(tmp_path.glob("*.mp4"))) == 7
    record(f"{1.5 * size / 1000} kB")
    assert (stranger.read_bytes(), edited.read_bytes()) == (b"a user's own", b"trimmed by a user")
    assert len(list(tmp_path.glob("*.mp4"))) == 4


@pytest.mark.parametrize(
    ("options", "fault"),
    [
        ({"serve": "0.0.0.0:0"}, "set a password in TIEPOINT_PASSWORD"),
        ({"serve": "web"}, "give a port"),
        ({"publish": "out.mp4"}, "must start with rtsp://"),
        ({"keep": "10"}, "give an age or a size"),
        ({"transparent": True}, "are for photos"),
    ],
)
def test_a_wrong_option_is_refused_before_anything_starts(cameras, tmp_path, monkeypatch, options, fault):
    monkeypatch.delenv("TIEPOINT_PASSWORD", raising=False)
    with pytest.raises(TiepointError, match=fault):
        stitch([camera.address for camera in cameras], tmp_path / "out", **options)
    assert not (tmp_path / "out").exists()


@pytest.mark.parametrize("password", ["", "sésame"])
def test_the_view_shows_the_latest_picture_only_to_those_who_may_see_it(monkeypatch, password):
    monkeypatch.setenv("TIEPOINT_PASSWORD", password)
    with closing(LiveView("0", lambda frame, _: frame.image)) as view, httpx.Client(trust_env=False) as web:
        assert web.get(view.url + "health", auth=("me", password)).json()["status"] == "starting"
        for index, image in enumerate([GROUND * 0, GROUND]):
            view.add(tp.Frame(0, [image], index=index), None)
        assert cv2.PSNR(decoded(web.get(view.url + "frame.jpg?after=0", auth=("me", password))), GROUND) > 30
        stranger = {"auth": ("me", "wrong")} if password else {"headers": {"Host": "elsewhere.test"}}
        for page in ("", "health", "frame.jpg", "spot.jpg?x=0&y=0"):
            assert web.get(view.url + page, **stranger).status_code == (401 if password else 403)


def test_viewers_and_servers_that_never_read_hold_nothing_up():
    noise = np.random.default_rng(0).integers(0, 256, (1000, 1500, 3), np.uint8)
    with (
        socket.create_server(("127.0.0.1", 0)) as deaf,
        closing(
            Publisher(f"rtmp://127.0.0.1:{deaf.getsockname()[1]}/a/b", lambda frame, _: frame.image)
        ) as sender,
        closing(LiveView("0", lambda frame, _: frame.image)) as view,
        socket.create_connection(("127.0.0.1", httpx.URL(view.url).port)) as viewer,
    ):
        view.add(tp.Frame(0, [noise]), None)
        viewer.sendall(b"GET /frame.jpg HTTP/1.1\r\nHost: localhost\r\n\r\n" * 30)
        for index in range(1, 200):
            for sink in (view, sender):
                sink.add(tp.Frame(index, [noise], index=index), None)
        assert httpx.get(view.url + "frame.jpg", trust_env=False, timeout=60).headers["X-Frame"] == "199"


def test_locate_maps_the_panorama_back_into_each_camera_that_sees_it(cameras, tmp_path, tiepoint):
    assert (
        tiepoint("locate", tmp_path / "rig.json", "panorama", 300, 150).stdout
        == "2 138.00 150.00\n1 300.00 150.00\n"
    )


@pytest.mark.cluster
def test_a_browser_shows_the_panorama_the_states_and_the_camera_behind_a_click(
    cameras, tmp_path, monkeypatch
):
    from selenium import webdriver

    monkeypatch.setenv("TIEPOINT_PASSWORD", "letmein")
    arguments = "--rig", tmp_path / "rig.json", "-o", tmp_path / "out", "--serve", "0"
    with (
        stitching([camera.address for camera in cameras], *arguments) as process,
        chromium(1040, 1000) as browser,
    ):
        text = browser.text
        browser.get(process.stdout.readline().split()[-1].replace("//", "//me:letmein@"))
        picture = browser.find_element("id", "picture")
        eventually(lambda: text("status") == "ok" and picture.get_attribute("data-frame"))
        shown = cv2.imdecode(np.frombuffer(picture.screenshot_as_png, np.uint8), cv2.IMREAD_COLOR)
        margin = round((len(shown) - shown.shape[1] * 300 / 512) / 2)
        shown = shown[margin:-margin]
        assert cv2.PSNR(cv2.resize(shown, (512, 300), interpolation=cv2.INTER_AREA), GROUND) > 25
        webdriver.ActionChains(browser).move_to_element_with_offset(
            picture, picture.size["width"] // 4, 0
        ).click().perform()
        name, x, y = re.fullmatch(
            r"(camera \d).* at (\d+), (\d+)", eventually(lambda: text("caption"))
        ).groups()
        assert (name, [int(x), int(y)]) == ("camera 2", pytest.approx([384 - 162, 150], abs=2))
        cameras[1].is_on = False
        eventually(lambda: text("status") == "degraded" and text("cameras").endswith("missing"))
        assert fits_window(browser)
        browser.save_screenshot(tmp_path / "page.png")
        process.kill()
        eventually(lambda: text("status") == "disconnected" and "No connection" in text("spot"))
        assert not script_errors(browser)


@pytest.mark.cluster
@pytest.mark.parametrize("protocol", ["rtsp", "rtmp", "srt"])
def test_cameras_come_from_mediamtx_and_the_panorama_goes_back_to_it_across_its_restart(tmp_path, protocol):
    program("ffmpeg" if protocol == "srt" else "mediamtx")
    ports = {"rtsp": free_port(), "rtmp": free_port(), "srt": free_port(socket.SOCK_DGRAM)}
    settings = {f"{name}Address": f"127.0.0.1:{port}" for name, port in ports.items()}
    settings |= {"rtspTransports": ["tcp"], "hls": False, "webrtc": False, "paths": {"all_others": {}}}
    (tmp_path / "server.yml").write_text(json.dumps(settings))
    write_rig(tmp_path / "rig.json", SIDE_BY_SIDE)
    rtsp = f"rtsp://127.0.0.1:{ports['rtsp']}/"
    target = f"{protocol}://127.0.0.1:{ports[protocol]}" + (
        "?streamid=publish:all" if protocol == "srt" else "/all"
    )
    stop = threading.Event()

    def film(name):
        with closing(Publisher(rtsp + name, lambda frame, _: frame.image)) as camera:
            while not stop.wait(0.1):
                camera.add(tp.Frame(time.monotonic(), [VIEWS[name]]), None)

    def shows(name, image):
        with suppress(TiepointError), closing(tp.open(rtsp + name)) as source:
            return any(cv2.PSNR(frame.image, image) > 28 for frame in islice(source, 30))

    def server():
        return started(program("mediamtx"), "server.yml", cwd=tmp_path, stdout=subprocess.DEVNULL)

    with ExitStack() as stack:
        stack.callback(stop.set)
        for name in VIEWS:
            threading.Thread(target=film, args=(name,), daemon=True).start()
        with server():
            eventually(lambda: all(shows(*each) for each in VIEWS.items()), "for the cameras")
            arguments = "--rig", tmp_path / "rig.json", "-o", tmp_path / "out", "--publish", target
            process = stack.enter_context(stitching([rtsp + name for name in VIEWS], *arguments))
            eventually(lambda: shows("all", GROUND), "for the panorama")
        with server():
            eventually(lambda: shows("all", GROUND), "after the restart")
        assert process.poll() is None
