"""Cameras on the network, read at once and paired by the clock."""

import threading
import time
from collections import deque
from collections.abc import Iterator, Sequence
from contextlib import suppress

import av
import numpy as np

from tiepoint.core.errors import TiepointError
from tiepoint.io.video import decode

LATENCY_S = 0.3  # How long a frame waits for its partners.
GAP_S = 1.0
CONNECT_S, TIMEOUT_S, RETRY_S = 20.0, 5.0, 0.5
BUFFERED = 24
_UNTIMED = ("mpjpeg", "mjpeg", "jpeg_pipe", "h264", "hevc")  # FFmpeg makes their timestamps up.
_OPTIONS = {
    "rtsp_transport": "tcp",
    "protocol_whitelist": "http,https,tcp,tls,rtp,rtsp,rtsps,crypto",  # A playlist must not open local files.
    "analyzeduration": "500000",
}


class _Camera:
    """Keeps its latest frames on the local clock, and connects again whenever it is cut off."""

    def __init__(self, address: str, name: str, stop: threading.Event) -> None:
        self.name, self.fault = name, "no frame arrived"
        self.frames: deque[tuple[float, np.ndarray]] = deque(maxlen=BUFFERED)
        self.is_hopeless = False
        self.thread = threading.Thread(target=self._read, args=(address, stop), daemon=True)
        self.thread.start()

    def _read(self, address: str, stop: threading.Event) -> None:
        while not stop.is_set():
            try:
                with av.open(
                    address, options=_OPTIONS, timeout=TIMEOUT_S, metadata_errors="ignore"
                ) as container:
                    if container.duration:
                        self.fault, self.is_hopeless = (
                            "is a file and not a live camera; download it first",
                            True,
                        )
                        return
                    delays: deque[float] = deque(maxlen=1 if container.format.name in _UNTIMED else BUFFERED)
                    for stamp, image in decode(container, self.name):
                        # The quickest of the latest deliveries ties the camera's clock to ours.
                        delays.append(time.monotonic() - stamp)
                        self.frames.append((stamp + max(min(delays), delays[-1] - LATENCY_S), image))
                        if stop.is_set():
                            return
            except av.FFmpegError as error:
                self.fault = str(error.strerror)  # The whole message would repeat the address.
                self.is_hopeless = isinstance(
                    error, av.error.HTTPUnauthorizedError | av.error.HTTPForbiddenError
                )
            except TiepointError as error:
                self.fault = str(error).removeprefix(f"{self.name}: ")
            stop.wait(RETRY_S)


class LiveCameras:
    def __init__(self, addresses: Sequence[str], names: Sequence[str]) -> None:
        self._stop = threading.Event()
        self._cameras = [
            _Camera(address, name, self._stop) for address, name in zip(addresses, names, strict=True)
        ]

    def instants(self, needs_all: bool) -> Iterator[tuple[float, list[np.ndarray | None]]]:
        """Seconds since the start and each camera's nearest frame, or None. A slow reader skips frames."""
        self._connect(needs_all)
        start = shown = time.monotonic()
        while not self._stop.wait(0.002):
            now = time.monotonic() - LATENCY_S
            recent = [
                [each for each in camera.frames.copy() if each[0] > now - GAP_S] for camera in self._cameras
            ]
            due = [stamp for stamp, _ in next(filter(None, recent), []) if shown < stamp <= now]
            if due or now - shown > GAP_S / 2:
                shown = due[0 if len(due) < 3 else -1] if due else now
                nearest = [
                    min(own, key=lambda each: abs(each[0] - shown))[1] if own else None for own in recent
                ]
                yield shown - start, nearest

    def close(self) -> None:
        self._stop.set()
        with suppress(KeyboardInterrupt):
            for camera in self._cameras:
                camera.thread.join(TIMEOUT_S)

    def _connect(self, needs_all: bool) -> None:
        """With a rig at hand, a camera may join late."""
        started = time.monotonic()
        while waiting := [camera for camera in self._cameras if not camera.frames]:
            waited_s = time.monotonic() - started
            refused = [camera for camera in waiting if camera.is_hopeless]
            if refused or waited_s > CONNECT_S:
                camera = (refused or waiting)[0]
                raise TiepointError(f"{camera.name}: {camera.fault}")
            if not needs_all and waited_s > TIMEOUT_S and len(waiting) < len(self._cameras):
                return
            time.sleep(0.02)
