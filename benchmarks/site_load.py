"""How `tiepoint watch` keeps up with many live cameras. Needs mediamtx and ffmpeg on the PATH.

    python benchmarks/site_load.py SITE.yaml CAMERAS [OPTIONS OF watch]

The site's recordings are streamed as H.264 over RTSP on loopback, its cameras repeated to that number.
"""

import json
import socket
import subprocess
import sys
import tempfile
import threading
import time
from contextlib import ExitStack
from itertools import cycle, islice
from pathlib import Path
from typing import Any

import httpx
import numpy as np
import psutil

import tiepoint as tp
from tiepoint.io.site_file import SiteFile
from tiepoint.io.video import VideoWriter

CLIP_FRAMES = 140
WARM_UP_S = 10
MEASURED_S = 20


def start(stack: ExitStack, *command: object, **options: Any) -> "subprocess.Popen[str]":
    process = stack.enter_context(subprocess.Popen(list(map(str, command)), text=True, **options))
    stack.callback(process.kill)
    return process


def stream_cameras(stack: ExitStack, file: SiteFile, folder: Path) -> list[dict[str, Any]]:
    with socket.create_server(("127.0.0.1", 0)) as probe:
        address = f"127.0.0.1:{probe.getsockname()[1]}"
    settings = {"rtspAddress": address, "rtspTransports": ["tcp"], "paths": {"all_others": {}}}
    unused = dict.fromkeys(["hls", "webrtc", "rtmp", "srt"], False)
    (folder / "server.yml").write_text(json.dumps(settings | unused))
    start(stack, "mediamtx", "server.yml", cwd=folder, stdout=subprocess.DEVNULL)
    for number, camera in enumerate(file.site.cameras.values()):
        with VideoWriter(folder / f"{number}.mp4", live=True, compact=True) as video:
            for frame in islice(tp.open(file.beside((), camera.source), fps=camera.fps), CLIP_FRAMES):
                video.add(frame.time_s, frame.image)
    cameras = []
    for number, camera in enumerate(file.site.cameras.values()):
        cameras.append({"source": f"rtsp://{address}/{number}", "floor": camera.floor})
        looped = f"ffmpeg -v fatal -nostdin -re -stream_loop -1 -i {number}.mp4 -c copy -f rtsp"
        start(stack, *looped.split(), "-rtsp_transport", "tcp", cameras[-1]["source"], cwd=folder)
    return cameras


def main(stack: ExitStack, site: str, count: str, *options: str) -> None:
    folder = Path(stack.enter_context(tempfile.TemporaryDirectory()))
    file = SiteFile(Path(site))
    cameras = dict(enumerate(islice(cycle(stream_cameras(stack, file, folder)), int(count))))
    (folder / "site.yaml").write_text(
        json.dumps({"cameras": cameras} | file.site.model_dump(include={"lines"}))
    )
    command = (
        sys.executable,
        "-m",
        "tiepoint",
        "watch",
        folder / "site.yaml",
        "-o",
        folder / "out",
        "--serve",
        0,
    )
    watch = start(stack, *command, *options, stderr=subprocess.PIPE)
    assert watch.stderr
    web = stack.enter_context(httpx.Client(base_url=watch.stderr.readline().split()[-1], trust_env=False))
    threading.Thread(target=watch.stderr.read, daemon=True).start()
    while not web.get("health").json().get("looks_per_s"):
        time.sleep(0.5)
    time.sleep(WARM_UP_S)
    process = psutil.Process(watch.pid)
    process.cpu_percent()
    samples = []
    for _ in range(MEASURED_S):
        time.sleep(1)
        samples.append(web.get("health").json())
    frames_per_s = (samples[-1]["frame"] - samples[0]["frame"]) / (
        samples[-1]["time_s"] - samples[0]["time_s"]
    )
    looks_per_s = np.median([sample["looks_per_s"] for sample in samples])
    age_s = max(sample["targets_age_s"] for sample in samples)
    print(
        f"{count} cameras: {frames_per_s:.1f} frames and {looks_per_s:.1f} looks a second each,",
        f"targets at most {age_s:.1f} s old, {process.cpu_percent() / 100:.2f} cores,",
        f"{process.memory_info().rss / 1e6:.0f} MB, {samples[-1]['status']}",
    )


if __name__ == "__main__":
    with ExitStack() as everything:
        main(everything, *sys.argv[1:])
