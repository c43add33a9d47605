"""A live site on loopback: cameras, receivers, and `watch` in a process of its own with a stand-in detector.

Run as a program, it is that process: station.py SITE OUTPUT [SECONDS_FOR_EACH_PICTURE]
"""

import json
import logging
import os
import subprocess
import sys
import threading
import time
from contextlib import contextmanager
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path

import httpx
import numpy as np
from camera_server import camera_server
from paho.mqtt.client import Client
from paho.mqtt.enums import CallbackAPIVersion
from programs import program, started
from scenery import EAST, WEST, coats, walking

LAP_S = 8


def pacing(time_s):
    """Someone who crosses x = 6 every half lap, eastwards at a quarter of it."""
    return walking(time_s % LAP_S, (0, 4, 4), (LAP_S / 2, 8, 4), (LAP_S, 4, 4))


@contextmanager
def filming(*shows):
    """Calls each of `shows` with its pole's picture of the pacer, many times a second."""
    stop = threading.Event()

    def film():
        while not stop.wait(0.05):
            for show, pole in zip(shows, (WEST, EAST), strict=True):
                show(pole.film({"red": pacing(time.time())}))

    threading.Thread(target=film, daemon=True).start()
    try:
        yield
    finally:
        stop.set()


@contextmanager
def live_cameras():
    """Each camera's `change` is applied to its pictures."""

    def shown_by(camera):
        camera.change = np.asarray
        return lambda image: setattr(camera, "image", camera.change(image))

    with (
        camera_server("rtsp", WEST.ground) as west,
        camera_server("http", EAST.ground) as east,
        filming(shown_by(west), shown_by(east)),
    ):
        yield west, east


@contextmanager
def watching(site, output, slowness_s=0.0, **environment):
    """The process, whose `web` asks its page, and whose `log` has what it printed."""
    command = sys.executable, __file__, site, output, slowness_s
    environment = os.environ | environment | {"PYTHONPATH": os.pathsep.join(map(os.path.abspath, sys.path))}
    with started(*command, stdout=subprocess.PIPE, stderr=subprocess.STDOUT, env=environment) as process:
        process.log = [process.stdout.readline()]
        assert "watch at" in process.log[0], process.log[0] + process.stdout.read()
        process.url = process.log[0].split()[-1]
        threading.Thread(target=process.log.extend, args=(process.stdout,), daemon=True).start()
        with httpx.Client(base_url=process.url, trust_env=False, timeout=60) as process.web:
            process.health = lambda: process.web.get("health").json()
            process.states = lambda: [camera["state"] for camera in process.health()["cameras"]]
            yield process


def logged(output, kind=None):
    path = Path(output, "events.jsonl")
    events = map(json.loads, path.read_text().split("\n")[:-1] if path.exists() else [])
    return [event for event in events if kind in (None, event["event"])]


@contextmanager
def webhook():
    """Answers with its `status`, and keeps the `events` that it accepted, with their `headers`."""

    class Hook(BaseHTTPRequestHandler):
        def do_POST(self):
            event = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
            status = server.status(event)
            if status == 200:
                server.events.append(event)
                server.headers = self.headers
            self.send_response(status)
            self.send_header("Location", "/elsewhere")
            self.end_headers()

        def log_message(self, *_):
            pass

    with ThreadingHTTPServer(("127.0.0.1", 0), Hook) as server:
        server.events = []
        server.status = lambda event: 200
        server.host = f"127.0.0.1:{server.server_address[1]}"
        threading.Thread(target=server.serve_forever, args=(0.05,), daemon=True).start()
        try:
            yield server
        finally:
            server.shutdown()


@contextmanager
def mosquitto(folder, port, password):
    """A broker for the user `site`. It keeps its subscribers' sessions across a restart."""
    users, settings = Path(folder, "users"), Path(folder, "mosquitto.conf")
    if not users.exists():
        subprocess.run([program("mosquitto_passwd"), "-b", "-c", users, "site", password], check=True)
    lines = (
        f"listener {port} 127.0.0.1",
        f"password_file {users}",
        "persistence true",
        f"persistence_location {folder}/",
    )
    settings.write_text("\n".join([*lines, *["user root"] * (os.geteuid() == 0)]) + "\n")
    with started(program("mosquitto"), "-c", settings, stderr=subprocess.DEVNULL) as broker:
        yield
        broker.terminate()
        broker.wait()


@contextmanager
def subscriber(port, password, topic):
    """Its `events` fill once it `is_ready`."""
    client = Client(CallbackAPIVersion.VERSION2, "listener", clean_session=False)
    client.events = []
    client.is_ready = False
    client.username_pw_set("site", password)
    client.reconnect_delay_set(0.2, 0.2)
    client.on_connect = lambda *_: client.subscribe(topic, qos=1)
    client.on_subscribe = lambda *_: setattr(client, "is_ready", True)
    client.on_message = lambda _client, _data, message: client.events.append(json.loads(message.payload))
    client.connect_async("127.0.0.1", port)
    client.loop_start()
    try:
        yield client
    finally:
        client.disconnect()
        client.loop_stop()


if __name__ == "__main__":
    from tiepoint.commands.watch import watch

    def detector(images):
        time.sleep(float(sys.argv[3]) * len(images))
        return coats(images)

    logging.basicConfig(format="%(message)s")
    watch(sys.argv[1], sys.argv[2], serve=0, stay=True, detector=detector, segment="1min", keep="5min")
