"""Watch two loopback cameras while they, the broker and a webhook keep failing, and print a line each minute.

PYTHONPATH=tests:tests/web python tests/site/site_soak.py MINUTES
"""

import sys
import tempfile
import time
from contextlib import ExitStack
from pathlib import Path

import numpy as np
import psutil
from programs import eventually, free_port
from scenery import site_text
from station import LAP_S, live_cameras, logged, mosquitto, subscriber, watching, webhook

ZONE = "zones:\n  east end: {points: [[7, 2], [10, 2], [10, 6], [7, 6]], alert_after_s: 1}\n"


def one_minute(process, cameras, hook, broker, start_broker):
    """Each camera drops out for 8 s, the broker for 20 s, and the webhook for 15 s."""
    ages_s = []
    begun_s = time.monotonic()
    for second in range(60):
        time.sleep(max(0, begun_s + second - time.monotonic()))
        cameras[0].is_on = not 5 <= second < 13
        cameras[1].is_on = not 30 <= second < 38
        hook.status = lambda _, second=second: 503 if 20 <= second < 35 else 200
        if second == 10:
            broker.close()
        if second == 30:
            start_broker()
        ages_s.append(process.health()["targets_age_s"])
        process.web.get("frame.jpg", params={"view": "west" if second % 10 else "", "width": 320})
    process.web.get("recorded.jpg", params={"view": "east", "time": time.time() - 70})
    return ages_s


def main(minutes, stack):
    folder = Path(stack.enter_context(tempfile.TemporaryDirectory()))
    port = free_port()
    cameras = stack.enter_context(live_cameras())
    hook = stack.enter_context(webhook())
    broker = stack.enter_context(ExitStack())

    def start_broker():
        broker.enter_context(mosquitto(folder, port, "word"))

    start_broker()
    listener = stack.enter_context(subscriber(port, "word", "yard"))
    eventually(lambda: listener.is_ready)
    notify = f'notify: ["mqtt://site:word@127.0.0.1:{port}/yard", "http://{hook.host}/"]\n'
    (folder / "site.yaml").write_text(site_text([camera.address for camera in cameras], ZONE + notify))
    process = stack.enter_context(watching(folder / "site.yaml", folder / "out"))
    eventually(lambda: process.states() == ["ok", "ok"])
    begun_s = time.time()
    own = psutil.Process(process.pid)
    for minute in range(1, minutes + 1):
        ages = "median {:.2f} s, 90% {:.2f} s".format(
            *np.quantile(one_minute(process, cameras, hook, broker, start_broker), [0.5, 0.9])
        )
        held = f"{own.memory_info().rss / 1e6:.0f} MB, {own.num_threads()} threads, {own.num_fds()} files"
        print(f"{minute}: {held}, targets' age {ages}", flush=True)
    events = logged(folder / "out")
    true_s = np.arange(begun_s // LAP_S * LAP_S + LAP_S / 4, time.time() - 2, LAP_S / 2)
    true_s = true_s[true_s > begun_s + 2]
    found_s = np.array([event["time_s"] for event in events if event["event"] == "cross"])
    matches = (np.abs(true_s[:, None] - found_s) < 1).sum(axis=1)
    print(f"of {len(true_s)} crossings, {sum(matches == 1)} were counted once, {sum(matches > 1)} twice")
    time.sleep(15)
    for name, received in (("MQTT", listener.events), ("the webhook", hook.events)):
        lost = {event["id"] for event in events} - {event["id"] for event in received}
        print(f"of {len(events)} events, {name} lacks {len(lost)}")


if __name__ == "__main__":
    with ExitStack() as everything:
        main(int(sys.argv[1]), everything)
