"""A live site, in a process of its own, against real servers on loopback and in a real browser."""

import csv
import json
import signal
import subprocess
import time
from contextlib import ExitStack, closing

import cv2
import numpy as np
import pytest
from camera_server import PASSWORD
from programs import chromium, eventually, fits_window, free_port, program, resize, script_errors, started
from prometheus_client.parser import text_string_to_metric_families
from scenery import WEST, coats, site_text
from station import LAP_S, filming, live_cameras, logged, watching, webhook

import tiepoint as tp
from tiepoint.api import TiepointError, watch
from tiepoint.commands.publisher import Publisher
from tiepoint.io.site_file import SiteFile

ZONE = "zones:\n  <b>end</b>: {points: [[7, 2], [10, 2], [10, 6], [7, 6]], alert_after_s: 0.5}\n"


def sources_of(cameras):
    return [camera.address.replace(PASSWORD, "${WORD}") for camera in cameras]


def counted(process):
    families = text_string_to_metric_families(process.web.get("metrics").text)
    samples = [each for family in families for each in family.samples if each.name == "tiepoint_counts_total"]
    return sum(each.value for each in samples if each.labels["name"] == "gate")


def test_a_killed_site_carries_on_with_its_counts_and_what_it_owes(tmp_path):
    site, out = tmp_path / "site.yaml", tmp_path / "out"
    with live_cameras() as cameras, webhook() as hook:
        site.write_text(site_text(sources_of(cameras), f'notify: "http://{hook.host}/${{WORD}}"\n'))
        hook.status = lambda _: 503
        with watching(site, out, WORD=PASSWORD) as first:
            eventually(lambda: logged(out, "cross") and (out / "counts.csv").read_text().count("gate"))
            # A kill loses the recording's last second, so the crossing must be further back than that.
            crossed = {"view": "west", "time": logged(out, "cross")[0]["time_s"]}
            eventually(lambda: first.web.get("health").json()["time_s"] > crossed["time"] + 3)
            said = [
                first.web.get(path).text for path in ("health", "metrics", "setup.json", "layout", "events")
            ]
        before = logged(out, "cross")
        hook.status = lambda _: 200
        for camera in cameras:
            camera.is_on = False
        with watching(site, out, WORD=PASSWORD) as second:
            eventually(lambda: second.states() == ["connecting"] * 2)
            assert counted(second) == len(before)
            cameras[0].is_on = True
            eventually(lambda: len(logged(out, "cross")) > len(before))
            recorded = second.web.get("recorded.jpg", params=crossed)
            second.send_signal(signal.SIGINT)
            assert second.wait(60) == 0, second.log
        assert hook.events == logged(out)
    crossings = logged(out, "cross")
    assert crossings[-1]["target"] > before[-1]["target"]
    for event in crossings:
        true_s = LAP_S / 4 if event["direction"] == 1 else 3 * LAP_S / 4
        assert event["time_s"] % LAP_S == pytest.approx(true_s, abs=1.5)
    rows = csv.DictReader((out / "counts.csv").read_text().splitlines())
    assert sum(int(row["forward"]) + int(row["backward"]) for row in rows) == len(crossings)
    assert recorded.headers["Content-Type"] == "image/jpeg"
    files = [file.read_bytes().decode("latin1") for file in out.rglob("*") if file.is_file()]
    assert not any(PASSWORD in text for text in [*said, *first.log, *second.log, *files])


def test_a_users_own_file_is_not_added_to(tmp_path):
    (tmp_path / "site.yaml").write_text(site_text(["rtsp://127.0.0.1:1/a", "rtsp://127.0.0.1:1/b"]))
    (tmp_path / "counts.csv").write_text("mine")
    with pytest.raises(TiepointError, match=r"counts\.csv: tiepoint did not write this"):
        watch(tmp_path / "site.yaml", tmp_path, detector=coats)
    assert (tmp_path / "counts.csv").read_text() == "mine"


@pytest.mark.cluster
def test_a_wrong_password_a_changed_size_and_a_lost_camera_each_have_their_name(tmp_path):
    with live_cameras() as cameras:
        (tmp_path / "site.yaml").write_text(
            site_text([cameras[0].address.replace(PASSWORD, "x"), cameras[1].address])
        )
        with watching(tmp_path / "site.yaml", tmp_path / "out") as process:
            eventually(lambda: process.states() == ["refused", "ok"])
            cameras[1].change = lambda image: cv2.resize(image, (160, 100))
            eventually(lambda: process.states() == ["refused", "resized"])
            cameras[1].is_on = False
            eventually(lambda: process.states() == ["refused", "missing"])
    assert {"refused", "resized", "missing"} <= {
        event["state"] for event in logged(tmp_path / "out", "camera")
    }


@pytest.mark.cluster
def test_cameras_behind_mediamtx_are_watched_across_its_restart_by_an_overloaded_detector(tmp_path):
    port = free_port()
    settings = {"rtspAddress": f"127.0.0.1:{port}", "rtspTransports": ["tcp"], "paths": {"all_others": {}}}
    (tmp_path / "server.yml").write_text(
        json.dumps(settings | dict.fromkeys(["hls", "webrtc", "rtmp", "srt"], False))
    )
    addresses = [f"rtsp://127.0.0.1:{port}/{name}" for name in ("west", "east")]
    (tmp_path / "site.yaml").write_text(site_text(addresses))

    def shown_at(address):
        sender = stack.enter_context(closing(Publisher(address, lambda frame, _: frame.image)))
        return lambda image: sender.add(tp.Frame(time.monotonic(), [image]), None)

    with ExitStack() as stack:
        stack.enter_context(filming(*map(shown_at, addresses)))
        process = stack.enter_context(watching(tmp_path / "site.yaml", tmp_path / "out", slowness_s=0.2))
        for _ in range(2):
            with started(program("mediamtx"), "server.yml", cwd=tmp_path, stdout=subprocess.DEVNULL):
                wanted = counted(process) + 2
                eventually(
                    lambda wanted=wanted: counted(process) >= wanted and process.health()["is_overloaded"]
                )
                eventually(lambda: process.health()["targets_age_s"] < 2)
            eventually(lambda: process.states() == ["missing"] * 2)
    assert any("overloaded" in line for line in process.log)


def click(browser, stage, point):
    """At a point of the stage's picture, in shares of its sides."""
    from selenium.webdriver import ActionChains

    box = browser.find_element("id", stage[0])
    room = np.array([box.size["width"], box.size["height"]])
    offset = (np.array(point) - 0.5) * stage[1] * (room / stage[1]).min()
    ActionChains(browser, 0).move_to_element_with_offset(
        box, *offset.round().astype(int).tolist()
    ).click().perform()


@pytest.mark.cluster
def test_the_page_shows_counts_opens_an_alerts_recording_and_tells_when_it_is_not_live(tmp_path):
    with live_cameras() as cameras, chromium() as browser:
        (tmp_path / "site.yaml").write_text(site_text([camera.address for camera in cameras], ZONE))
        with watching(tmp_path / "site.yaml", tmp_path / "out") as process:
            browser.get(process.url)
            eventually(
                lambda: browser.text("status") == "ok" and "stayed in <b>end</b>" in browser.text("events")
            )
            assert browser.text("views").split() == ["Floor", "west", "east"]
            assert "gate" in browser.text("counts")
            browser.save_screenshot(tmp_path / "live.png")
            browser.find_element("css selector", "#events .alert").click()
            picture = browser.find_element("id", "picture")
            eventually(
                lambda: (
                    browser.find_element("id", "playing").is_displayed()
                    and picture.get_attribute("data-frame") == ""
                )
            )
            browser.save_screenshot(tmp_path / "playback.png")
            browser.find_element("id", "live").click()
            for size in ((390, 750), (800, 400), (1280, 800)):
                resize(browser, *size)
                assert fits_window(browser), size
            browser.set_network_conditions(latency=2500, throughput=1e6)
            eventually(
                lambda: browser.text("status") == "late" and "This picture is" in browser.text("picture")
            )
            browser.delete_network_conditions()
            cameras[0].is_on = False
            eventually(
                lambda: browser.text("status") == "degraded" and "west: missing" in browser.text("warnings")
            )
            browser.save_screenshot(tmp_path / "degraded.png")
        eventually(
            lambda: browser.text("status") == "disconnected" and "No connection" in browser.text("picture")
        )
        assert not script_errors(browser)


@pytest.mark.cluster
def test_a_site_is_set_up_by_clicks_and_counts_from_then_on(tmp_path):
    site = tmp_path / "site.yaml"
    cv2.imwrite(str(tmp_path / "plan.png"), np.full((80, 120, 3), 230, np.uint8))
    camera, plan = ("camera", np.array(WEST.size)), ("floor", np.array([12, 8]))
    # The plan's y runs down from its top, where the scene's runs up from its bottom.
    places = np.array([[2, 3], [4, 6], [9, 7], [10, 2], [6, 1], [6, 4]])
    with live_cameras() as cameras, chromium(1500, 800) as browser:
        site.write_text(
            f'cameras:\n  west: "{sources_of(cameras)[0]}"\nplan: {{image: plan.png, metres_per_px: 0.1}}\n'
        )
        with watching(site, tmp_path / "out", WORD=PASSWORD) as process:
            eventually(lambda: process.states() == ["ok"])
            browser.get(process.url + "setup")
            eventually(
                lambda: (
                    "4 more" in browser.text("fit")
                    and browser.find_element("id", "floor").get_attribute("data-frame")
                )
            )
            browser.find_element("id", "add-mark").click()
            for (x, y), pixel in zip(places, WEST.pixels(places), strict=True):
                click(browser, camera, (pixel + 0.5) / WEST.size)
                click(browser, plan, (x / 12, 1 - y / 8))
            eventually(lambda: "fit within 0.0" in browser.text("fit"))
            browser.find_element("id", "add-line").click()
            for point in ((0.5, 0.05), (0.5, 0.95)):
                click(browser, plan, point)
            browser.find_element("id", "add-zone").click()
            for point in ((0.1, 0.1), (0.5, 0.1), (0.3, 0.6)):
                click(browser, camera, point)
            browser.find_element("id", "finish").click()
            time.sleep(1)
            browser.save_screenshot(tmp_path / "setup.png")
            browser.find_element("id", "save").click()
            eventually(lambda: "Saved" in browser.text("hint"))
            [event, *_] = eventually(lambda: logged(tmp_path / "out", "cross"))
        assert not script_errors(browser)
    assert event["time_s"] % (LAP_S / 2) == pytest.approx(LAP_S / 4, abs=1.5)
    saved = SiteFile(site).site
    assert saved.marks("west")[:, :2] == pytest.approx(WEST.pixels(places), abs=1)
    assert (saved.zones["zone 1"].view, saved.cameras["west"].source) == ("west", sources_of(cameras)[0])


@pytest.mark.cluster
def test_the_demo_sites_travellers_are_counted_by_a_real_detector(tmp_path, tiepoint, models):
    assert tiepoint("demo-site", "-o", tmp_path, "--seconds", 15).returncode == 0
    watch(tmp_path / "site.yaml", tmp_path / "out", detector=models["yolox"])
    events = [(event["event"], event.get("direction"), event["time_s"]) for event in logged(tmp_path / "out")]
    true = [("cross", 1, 7), ("cross", -1, 9.5), ("enter", None, 11.2), ("alert", None, 13.2)]
    assert events == [(kind, way, pytest.approx(time_s, abs=0.5)) for kind, way, time_s in true]
