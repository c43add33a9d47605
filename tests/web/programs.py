"""Real programs on loopback, for the tests of what runs live."""

import os
import shutil
import socket
import subprocess
import time
from contextlib import contextmanager

import pytest


def eventually(check, what=""):
    deadline = time.monotonic() + 90
    while not (value := check()):
        assert time.monotonic() < deadline, f"waited in vain {what}"
        time.sleep(0.1)
    return value


def program(name):
    missing = pytest.fail if os.environ.get("CI") else pytest.skip
    return shutil.which(name) or missing(f"{name} is not on the PATH")


def free_port(kind=socket.SOCK_STREAM):
    with socket.socket(type=kind) as probe:
        probe.bind(("127.0.0.1", 0))
        return probe.getsockname()[1]


@contextmanager
def started(*command, **options):
    with subprocess.Popen(list(map(str, command)), text=True, **options) as process:
        try:
            yield process
        finally:
            process.kill()


@contextmanager
def chromium(width=1280, height=800):
    """A browser that can reach nothing but loopback. `browser.text(id)` is an element's text."""
    from selenium import webdriver

    options = webdriver.ChromeOptions()
    options.binary_location = program("chromium")
    flags = "headless disable-gpu disable-quic disable-background-networking disable-component-update"
    for flag in [*flags.split(), "disable-sync", "no-first-run", *["no-sandbox"] * (os.geteuid() == 0)]:
        options.add_argument(f"--{flag}")
    options.add_argument("--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1")
    options.set_capability("goog:loggingPrefs", {"browser": "ALL"})
    with webdriver.Chrome(options, webdriver.ChromeService(program("chromedriver"))) as browser:
        browser.text = lambda name: browser.execute_script(
            f"return document.getElementById('{name}').innerText"
        )
        resize(browser, width, height)
        yield browser


def resize(browser, width, height):
    metrics = {"width": width, "height": height, "deviceScaleFactor": 1, "mobile": False}
    browser.execute_cdp_cmd("Emulation.setDeviceMetricsOverride", metrics)


def fits_window(browser):
    """Whether the header, the main part and the footer all lie inside the window."""
    return browser.execute_script("""
        return [...document.querySelectorAll("header, main, footer, main > *")].every((part) => {
            const { top, right, bottom } = part.getBoundingClientRect();
            return top >= 0 && right <= innerWidth + 1 && bottom <= innerHeight + 1;
        })""")


def script_errors(browser):
    return [entry["message"] for entry in browser.get_log("browser") if entry["source"] == "javascript"]
