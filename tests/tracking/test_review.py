"""Correcting tracks: the edits themselves, and the page in a real browser."""

import csv
import json
import signal
import subprocess
import sys

import httpx
import numpy as np
import pytest
from programs import chromium, eventually, fits_window, resize, script_errors, started
from skies import sky

from tiepoint import Detections, TiepointError, api
from tiepoint.io.edits import EditedRun
from tiepoint.io.images import write_image
from tiepoint.io.paths import Units
from tiepoint.io.video import write_video
from tiepoint.tracking.doubts import find_doubts
from tiepoint.tracking.edits import Delete, Merge, Relabel, Split

FRAMES = range(60)
STEP_PX = 4


def place(frame):
    return 30 + STEP_PX * frame, 60


def track_with_faults(clip, out):
    """One bird, whose label changes halfway so that it gets two ids, and a false one that drifts below it."""
    frames = iter(FRAMES)

    def detect(images):
        found = []
        for frame in (next(frames) for _ in images):
            x, y = place(frame)
            boxes = [[x - 6, y - 6, x + 6, y + 6], [250 - 2 * frame, 140, 270 - 2 * frame, 160]]
            found.append(Detections(boxes, [0.99, 0.99], ["heron" if frame < 30 else "egret", "kite"]))
        return found

    api.track(clip, out, find="heron,egret,kite", detector=detect, method="fast", fps=10)


@pytest.fixture(scope="module")
def clip(tmp_path_factory):
    folder = tmp_path_factory.mktemp("clip")
    for frame in FRAMES:
        write_image(folder / f"{frame:03}.png", sky([place(frame)], seed=frame))
    return folder


@pytest.fixture
def out(clip, tmp_path):
    track_with_faults(clip, tmp_path / "out")
    return tmp_path / "out"


def summary(out):
    with (out / "summary.csv").open(newline="") as file:
        return {int(row["target"]): row for row in csv.DictReader(file)}


def files(out):
    return {file.name: file.read_bytes() for file in out.iterdir() if file.name != ".tiepoint.lock"}


def save(out, *edits):
    run = EditedRun(out)
    run.save([*run.edits, *edits], FRAMES, Units())


def test_edits_rewrite_the_tables_outlive_a_restart_and_undo_to_the_same_bytes(out):
    save(out, Split(target=1, frame=20, into=9))
    raw = {file.name: file.read_bytes() for file in (out / "unedited").iterdir()}
    assert (summary(out)[1]["last_frame"], summary(out)[9]["first_frame"]) == ("19", "20")
    [doubt, *_] = find_doubts(EditedRun(out).paths)
    assert (doubt.frame, doubt.targets) == (20, (1, 9))

    others = [target for target in summary(out) if target not in (1, 2)]
    save(
        out,
        *(Merge(target=target, into=1) for target in others),
        Delete(target=2),
        Relabel(target=1, label="=grey heron"),
    )
    [row] = summary(out).values()
    assert (row["label"], row["first_frame"], row["last_frame"]) == ("'=grey heron", "0", "59")
    assert float(row["mean_speed_px_s"]) == pytest.approx(10 * STEP_PX, rel=0.05)
    assert {line.split(",")[1] for line in (out / "mot.txt").read_text().splitlines()} == {"1"}

    EditedRun(out).save([], FRAMES, Units())
    assert raw.items() <= files(out).items()
    assert not (out / "edits.json").exists()


def test_an_edit_that_cannot_be_made_changes_nothing(out):
    before = files(out)
    for edit in Delete(target=77), Split(target=1, frame=0, into=9), Merge(target=1, into=1):
        with pytest.raises(TiepointError):
            save(out, edit)
    assert files(out) == before


def test_a_rerun_does_not_replace_reviewed_tables(clip, out):
    save(out, Delete(target=2))
    with pytest.raises(TiepointError, match="changed since"):
        track_with_faults(clip, out)


def reviewing(out):
    command = sys.executable, "-m", "tiepoint", "review", out, "--no-browser"
    return started(*command, stderr=subprocess.PIPE)


def address_of(server):
    return server.stderr.readline().split("review at ")[1].split(",")[0]


def test_an_edit_in_a_seasons_clip_reaches_its_summary_but_not_from_another_site(tmp_path):
    (tmp_path / "in").mkdir()
    for name in "ab":
        images = (np.dstack([sky([place(frame)], seed=frame)] * 3) for frame in range(30))
        write_video(tmp_path / f"in/{name}.mp4", zip(np.arange(30) / 10, images, strict=True))
    api.track(tmp_path / "in", tmp_path / "out", find="bird", method="fast", workers=1)
    with (
        reviewing(tmp_path / "out") as server,
        httpx.Client(base_url=address_of(server), trust_env=False) as page,
    ):
        edit = {"clip": "b.mp4", "edit": "delete", "target": 1}
        assert page.post("edit", json=edit, headers={"Origin": "http://elsewhere.example"}).status_code == 403
        assert page.post("edit", json=edit | {"clip": "../.."}).status_code == 400
        assert page.post("edit", json=edit).json()["targets"] == []
    assert [line.split(",")[0] for line in (tmp_path / "out/summary.csv").read_text().splitlines()] == [
        "clip",
        "a.mp4",
    ]


@pytest.mark.cluster
def test_a_user_scrubs_corrects_and_undoes_in_a_browser(out):
    from selenium.webdriver import ActionChains, Keys

    with reviewing(out) as server, chromium() as browser:

        def click(selector):
            browser.find_element("css selector", selector).click()

        def until(name, text):
            eventually(lambda: text in browser.text(name), f"for {text!r} in {name}")

        def pointing_at(x, y):
            canvas = browser.find_element("css selector", "canvas")
            scale = min(canvas.size["width"] / 320, canvas.size["height"] / 240)
            return canvas, round((x - 159.5) * scale), round((y - 119.5) * scale)

        browser.get(address_of(server))
        until("frame", "frame 0 of 59")
        ActionChains(browser).send_keys(Keys.RIGHT * 10).perform()
        until("frame", "frame 10 of")
        ActionChains(browser).move_to_element_with_offset(*pointing_at(*place(10))).click().perform()
        until("chosen", "TARGET 1")
        click("#split")
        until("saved", "1 saved")
        until("doubts", "starts where 1 ended")
        click("#doubts button")
        click("#merge")
        click("#targets button")
        until("saved", "2 saved, the last: merge")
        browser.find_element("id", "label").send_keys(Keys.BACKSPACE * 9 + "<b>heron</b>" + Keys.ENTER)
        until("targets", "1 <b>heron</b>")

        click("#redraw")
        x, y = place(10)
        drag = ActionChains(browser).move_to_element_with_offset(*pointing_at(x - 6, y - 6)).click_and_hold()
        drag.move_to_element_with_offset(*pointing_at(x + 6, y + 6)).release().perform()
        until("saved", "4 saved, the last: redraw 1")
        assert (summary(out)[1]["last_frame"], summary(out)[1]["label"]) == ("59", "<b>heron</b>")
        assert float(summary(out)[1]["mean_speed_px_s"]) == pytest.approx(10 * STEP_PX, rel=0.05)

        click("#targets li:nth-child(2) button")
        click("#delete")
        until("saved", "5 saved")
        assert 2 not in summary(out)
        click("#undo")
        until("saved", "4 saved")
        assert 2 in summary(out)
        assert fits_window(browser)
        resize(browser, 390, 780)
        assert fits_window(browser)
        assert script_errors(browser) == []
        server.send_signal(signal.SIGINT)
        assert server.wait(30) == 0
    assert len(json.loads((out / "edits.json").read_text())["edits"]) == 4
