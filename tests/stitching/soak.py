"""Stitch two loopback cameras that keep failing, and print the memory and the live view's delay each minute.

PYTHONPATH=tests:tests/stitching python tests/stitching/soak.py MINUTES
"""

import sys
import tempfile
import threading
import time
from pathlib import Path

import cv2
import httpx
import numpy as np
import psutil
from camera_server import camera_server
from test_live_stitch import decoded, stitching

from tiepoint.geometry.homography import shift
from tiepoint.io.rigs import write_rig
from tiepoint.lab.demo.render import photo
from tiepoint.stitching.rig.rig import Rig

GROUND = cv2.resize(photo("immunohistochemistry")[:300], (256, 150), interpolation=cv2.INTER_AREA)
RIG = Rig.flat((256, 150), "ab", [(176, 150)] * 2, np.array([np.eye(3), shift(80, 0)]))
BITS = 12  # Of the left camera's clock, in hundredths of a second, as black and white bars.


def film(left, right):
    """Each minute the right camera drops out, turns black and freezes, and the left one drops out."""
    while True:
        now = time.monotonic()
        scene = cv2.circle(GROUND.copy(), (int(128 + 30 * np.sin(2 * now)), 70), 12, (255, 0, 0), cv2.FILLED)
        bars = (int(now * 100) >> np.arange(BITS) & 1).repeat(6) * 255
        scene[:12, : len(bars)] = bars[:, None]
        fault = int(now % 60 // 6)
        left.image = scene[:, :176].copy()
        left.is_on = fault != 7
        right.is_on = fault != 1
        right.image = right.image if fault == 5 else scene[:, 80:] * np.uint8(fault != 3)
        time.sleep(0.04)


def watch(web, process, minute):
    delays_s, states = [], set()
    end_s = time.monotonic() + 60
    while time.monotonic() < end_s:
        time.sleep(1)
        own = [camera["state"] for camera in web.get("health").json()["cameras"]]
        states |= set(own)
        bars = decoded(web.get("frame.jpg"))[5, 3 : 6 * BITS : 6, 1] > 110
        if own[0] == "ok":
            delays_s.append((time.monotonic() * 100 - bars @ 2 ** np.arange(BITS)) % 2**BITS / 100)
    delays = "median {:.2f} s, 90% {:.2f} s".format(*np.quantile(delays_s, [0.5, 0.9]))
    print(f"{minute}: {process.memory_info().rss / 1e6:.0f} MB, delay {delays},", *sorted(states), flush=True)


def main(minutes):
    with (
        tempfile.TemporaryDirectory() as folder,
        camera_server("rtsp", GROUND[:, :176]) as left,
        camera_server("http", GROUND[:, 80:]) as right,
    ):
        write_rig(Path(folder, "rig.json"), RIG)
        threading.Thread(target=film, args=(left, right), daemon=True).start()
        options = f"--rig {folder}/rig.json -o {folder}/out --serve 0 --segment 1min --keep 5min".split()
        with stitching([left.address, right.address], *options) as process:
            with httpx.Client(base_url=process.stdout.readline().split()[-1], trust_env=False) as web:
                threading.Thread(target=process.stdout.read, daemon=True).start()
                while not web.get("health").json()["cameras"]:
                    time.sleep(1)
                for minute in range(1, minutes + 1):
                    watch(web, psutil.Process(process.pid), minute)
            print(len(list(Path(folder).glob("out/recording/*.mp4"))), "segments are kept")


if __name__ == "__main__":
    main(int(sys.argv[1]))
