"""Cameras on the network and webcams, read at once and paired by the clock."""

import logging
import re
import threading
import time
import weakref
from collections import deque
from collections.abc import Iterator, Sequence
from contextlib import suppress
from itertools import islice

import av
import cv2
import numpy as np

from tiepoint.core.errors import TiepointError
from tiepoint.io.video import Timed, decode_stream
from tiepoint.sources.addresses import webcam_number, without_secrets
from tiepoint.sources.base import Source
from tiepoint.sources.capture import STEREO, Capture, Captures
from tiepoint.sources.synchronise import GAP_S, STEREO_REACH, synchronise

LATENCY_S = 0.3  # How long a frame waits for its partners.
CONNECT_S = 20.0
TIMEOUT_S = 5.0
RETRY_S = 0.5
BUFFERED = 24
_UNTIMED = ("mpjpeg", "mjpeg", "jpeg_pipe", "h264", "hevc")  # FFmpeg makes their timestamps up.
_OPTIONS = {
    "rtsp_transport": "tcp",
    "protocol_whitelist": "http,https,tcp,tls,rtp,rtsp,rtsps,crypto",  # A playlist must not open local files.
    "analyzeduration": "500000",
}
_LOG = logging.getLogger(__name__)


class _HopelessError(TiepointError):
    """Calling again will not help."""


class _Camera:
    """Keeps its latest frames on the local clock, and connects again whenever it is cut off."""

    def __init__(self, address: str, name: str, stop: threading.Event) -> None:
        self.name = name
        self.fault = "no frame arrived"
        self.is_hopeless = False
        self.frames: deque[Timed] = deque(maxlen=BUFFERED)
        self.thread = threading.Thread(target=self._read, args=(address, stop), daemon=True)
        self.thread.start()

    def _read(self, address: str, stop: threading.Event) -> None:
        number = webcam_number(address)
        while not stop.is_set():
            try:
                for frame in _from_network(address) if number is None else _from_webcam(number):
                    self.frames.append(frame)
                    if stop.is_set():
                        return
            except TiepointError as error:
                self.fault = str(error).removeprefix("camera: ")
                self.is_hopeless = isinstance(error, _HopelessError)
            stop.wait(RETRY_S)


def _from_network(address: str) -> Iterator[Timed]:
    try:
        with av.open(address, options=_OPTIONS, timeout=TIMEOUT_S, metadata_errors="ignore") as container:
            if container.duration:
                raise _HopelessError("is a file and not a live camera; download it first")
            delays_s: deque[float] = deque(maxlen=1 if container.format.name in _UNTIMED else BUFFERED)
            for stamp_s, image in decode_stream(container, "camera"):
                # The quickest of the latest deliveries ties the camera's clock to ours.
                delays_s.append(time.monotonic() - stamp_s)
                yield stamp_s + max(min(delays_s), delays_s[-1] - LATENCY_S), image
    except av.FFmpegError as error:
        refusals = av.HTTPUnauthorizedError | av.HTTPForbiddenError | av.HTTPNotFoundError
        # The whole message would repeat the address.
        raise (_HopelessError if isinstance(error, refusals) else TiepointError)(error.strerror) from None


def _from_webcam(number: int) -> Iterator[Timed]:
    device = cv2.VideoCapture(number)
    try:
        if not device.isOpened():
            raise _HopelessError("no such webcam, or it is in use or not permitted")
        while (image := device.read()[1]) is not None:
            yield time.monotonic(), image
    finally:
        device.release()


class LiveCameras(Source):
    """One camera, a stereo pair, or a rig, which goes on while some of its cameras are missing."""

    is_live = True

    def __init__(self, addresses: Sequence[str], is_rig: bool) -> None:
        self._addresses = addresses
        self._is_rig = is_rig
        self._names = [
            each if webcam_number(each) is not None else without_secrets(each) for each in addresses
        ]
        if len(addresses) > 1:
            self._names = [f"camera {number} ({name})" for number, name in enumerate(self._names, 1)]
        for address, name in zip(addresses, self._names, strict=True):
            if webcam_number(address) is None and not re.match(r"(rtsps?|https?)://", address, re.IGNORECASE):
                raise TiepointError(
                    f"{name}: an address must start with rtsp://, rtsps://, http:// or https://"
                )
        self.name = ", ".join(self._names)
        self.view_names = tuple(self._names) if is_rig else STEREO if len(addresses) == 2 else ("",)
        self.origins = ("",) * len(addresses)
        self._cameras: list[_Camera] = []
        self._stopping = threading.Event()
        weakref.finalize(self, _stop_cameras, self._stopping, self._cameras)

    def read(self, start: int) -> Captures:
        yield from islice(self._captures(), start, None)

    def close(self) -> None:
        _stop_cameras(self._stopping, self._cameras)

    def _captures(self) -> Iterator[Capture]:
        """Times are seconds since the start. A slow reader skips frames."""
        self._connect()
        latency_s = LATENCY_S if len(self._cameras) > 1 else 0
        start_s = shown_s = time.monotonic()
        is_silent = False
        while not self._stopping.wait(0.002):
            now_s = time.monotonic() - latency_s
            recent = [[f for f in camera.frames.copy() if f[0] > now_s - GAP_S] for camera in self._cameras]
            due = [stamp_s for stamp_s, _ in next(filter(None, recent), []) if shown_s < stamp_s <= now_s]
            if self._is_rig and (due or now_s - shown_s > GAP_S / 2):
                shown_s = due[0 if len(due) < 3 else -1] if due else now_s
                nearest = [min(own, key=lambda f: abs(f[0] - shown_s))[1] if own else None for own in recent]
                yield Capture(shown_s - start_s, nearest)
            elif due and all(recent):
                shown_s = due[0 if len(due) < 3 else -1]
                is_silent = False
                if images := self._taken_together(recent, shown_s):
                    yield Capture(shown_s - start_s, images)
            elif not self._is_rig and not is_silent and now_s - shown_s > TIMEOUT_S:
                is_silent = True
                _LOG.warning("%s: no frames for %.0f s; calling again", self.name, TIMEOUT_S)

    def _taken_together(self, recent: list[list[Timed]], stamp_s: float) -> list[np.ndarray | None]:
        with suppress(TiepointError):  # Just now they have no moment in common.
            for time_s, images in synchronise(recent, self.name, STEREO_REACH):
                if time_s == stamp_s and all(image is not None for image in images):
                    return images
        return []

    def _connect(self) -> None:
        """A rig's camera may join late."""
        if not self._cameras and not self._stopping.is_set():
            for address, name in zip(self._addresses, self._names, strict=True):
                self._cameras.append(_Camera(address, name, self._stopping))
        started_s = time.monotonic()
        while (waiting := [each for each in self._cameras if not each.frames]) and not self._stopping.wait(
            0.02
        ):
            waited_s = time.monotonic() - started_s
            refused = [camera for camera in waiting if camera.is_hopeless]
            if refused or waited_s > CONNECT_S:
                self.close()
                camera = (refused or waiting)[0]
                raise TiepointError(f"{camera.name}: {camera.fault}")
            if self._is_rig and waited_s > TIMEOUT_S and len(waiting) < len(self._cameras):
                return


def _stop_cameras(stop: threading.Event, cameras: list[_Camera]) -> None:
    """A thread that waits for a dead camera is left to its timeout."""
    stop.set()
    deadline_s = time.monotonic() + GAP_S
    with suppress(KeyboardInterrupt):
        for camera in cameras:
            if camera.thread is not threading.current_thread():
                camera.thread.join(max(deadline_s - time.monotonic(), 0))
