"""A sink that sends any job's pictures to a media server, and one that plays a recording at its own speed."""

import logging
import pickle
import shutil
import subprocess
import sys
import threading
import time
from collections import deque
from collections.abc import Callable
from contextlib import suppress

import numpy as np

from tiepoint.commands.sinks import Sink, Step
from tiepoint.core.errors import TiepointError
from tiepoint.core.frame import Frame
from tiepoint.io import outgoing
from tiepoint.sources.addresses import is_address, without_secrets

RETRY_S = 2.0
SETTLED_S = 10.0  # A connection that lasted so long was sound, so its loss is news.
_log = logging.getLogger("tiepoint")


class Publisher(Sink[Step]):
    """H.264 to an RTSP, RTMP or SRT address. It drops frames while the server is slow or away.

    FFmpeg may block while it holds the interpreter, so the sending is done by a process of its own.
    """

    def __init__(self, address: str, draw: Callable[[Frame, Step], np.ndarray]) -> None:
        scheme = address.partition("://")[0].lower()
        if not is_address(address) or scheme not in outgoing.FORMATS:
            raise TiepointError("`publish`: the address must start with rtsp://, rtmp:// or srt://")
        if scheme == "srt" and not shutil.which("ffmpeg"):
            raise TiepointError(
                "`publish`: SRT needs an ffmpeg with libsrt on the PATH; RTSP and RTMP do not"
            )
        self._address = scheme + address[len(scheme) :]
        self._draw = draw
        self._waiting: deque[tuple[float, np.ndarray]] = deque(maxlen=2)
        self._stop = threading.Event()
        self._sender: subprocess.Popen[bytes] | None = None
        self._thread = threading.Thread(target=self._keep_sending, daemon=True)
        self._thread.start()

    def add(self, frame: Frame, result: Step) -> None:
        self._waiting.append((frame.time_s, self._draw(frame, result)))

    def close(self) -> None:
        self._stop.set()
        self._thread.join(RETRY_S)
        if self._sender:
            self._sender.kill()

    def _keep_sending(self) -> None:
        reported = None
        while not self._stop.is_set():
            started_s = time.monotonic()
            fault = self._send()
            if fault and (fault != reported or time.monotonic() - started_s > SETTLED_S):
                _log.warning("publishing to %s: %s; calling again", without_secrets(self._address), fault)
            reported = fault
            self._stop.wait(RETRY_S)

    def _send(self) -> str:
        """Until the sender ends. Returns why it did. The address stays out of the process list."""
        command = [sys.executable, "-P", outgoing.__file__]
        # In a session of its own it is spared Ctrl-C, and ends when its input does.
        with subprocess.Popen(
            command,
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            stderr=subprocess.DEVNULL,
            start_new_session=True,
        ) as sender:
            assert sender.stdin and sender.stdout
            self._sender = sender
            with suppress(OSError), sender.stdin:
                pickle.dump(self._address, sender.stdin)
                sender.stdin.flush()
                while sender.poll() is None and not self._stop.wait(0 if self._waiting else 0.005):
                    if self._waiting:
                        pickle.dump(self._waiting.popleft(), sender.stdin, pickle.HIGHEST_PROTOCOL)
                        sender.stdin.flush()
            return sender.stdout.read().decode(errors="replace").strip()


class Pacer(Sink[Step]):
    """Holds each frame of a recording until its time has come, for the sinks that are watched."""

    def __init__(self) -> None:
        self._start_s: float | None = None

    def add(self, frame: Frame, result: Step) -> None:
        if self._start_s is None:
            self._start_s = time.monotonic() - frame.time_s
        time.sleep(max(0, self._start_s + frame.time_s - time.monotonic()))
