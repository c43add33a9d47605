"""One live camera, read in a thread of its own."""

import threading
import time
from collections import deque
from collections.abc import Callable, Iterator
from itertools import islice
from typing import NamedTuple

import av
import cv2
import numpy as np
from av.container import InputContainer

from tiepoint.core.errors import TiepointError
from tiepoint.io.video import decode_stream
from tiepoint.sources.addresses import webcam_number
from tiepoint.sources.live.playout import CATCH_UP, STEADY, Playout, Stamp

LATENCY_S = 0.3  # How long a frame waits for its partners.
TIMEOUT_S = 5.0
SEGMENT_TIMEOUT_S = 30.0  # HLS is silent until its next segment is whole.
RETRY_S = 0.5
REFUSED_RETRY_S = 30.0  # Cameras lock an account after a few wrong passwords in a row.
KEPT_PICTURES = (3, 64)  # The fewest and the most.
MOST_MP4_FRAMES = 100_000  # FFmpeg keeps 400 bytes for each fragment of an MP4, until it is called anew.
_UNTIMED = ("mpjpeg", "mjpeg", "jpeg_pipe", "h264", "hevc")  # FFmpeg makes their timestamps up.
_SEGMENTED = ("hls", "dash")
_OPTIONS = {
    "rtsp_transport": "tcp",
    "protocol_whitelist": "http,https,tcp,tls,rtp,rtsp,rtsps,crypto",  # A playlist must not open local files.
    "analyzeduration": "500000",
    "live_start_index": "-1",
}

_Stamped = Iterator[tuple[Stamp | None, np.ndarray]]


class FeedPicture(NamedTuple):
    due_s: float
    """When it is shown, on our clock. Cameras are paired by this."""
    stamp: Stamp
    image: np.ndarray


class _RefusalError(TiepointError):
    """Calling again at once will not help."""

    def __init__(self, message: object, fault: str = "not found") -> None:
        super().__init__(message)
        self.fault = fault


class CameraFeed:
    """Keeps a camera's latest pictures, and connects again whenever it is cut off."""

    def __init__(
        self,
        address: str,
        name: str,
        stop: threading.Event,
        arrived: threading.Event,
        notes: Callable[[str], None],
    ) -> None:
        self.name = name
        self.complaint = "no frame arrived"
        self.fault = "connecting"
        """Why it has no picture, whenever it has none."""
        self.pictures: deque[FeedPicture] = deque(maxlen=KEPT_PICTURES[1])
        self._stop = stop
        self._arrived = arrived
        self._note = lambda line: notes(f"{name}: {line}")
        self.timeout_s = SEGMENT_TIMEOUT_S if ".m3u8" in address else TIMEOUT_S
        """How long it may be silent before it is called again."""
        self.thread = threading.Thread(target=self._run, args=(address,), daemon=True)
        self.thread.start()

    @property
    def is_refused(self) -> bool:
        return self.fault in ("refused", "not found")

    def _run(self, address: str) -> None:
        number = webcam_number(address)
        while not self._stop.is_set():
            try:
                for stamp, image in (
                    self._from_network(address) if number is None else self._from_webcam(number)
                ):
                    if self._stop.wait(stamp.release_s - time.monotonic() if stamp else 0):
                        return
                    if stamp:
                        self._keep(stamp, image)
            except Exception as error:  # Whatever a camera sends, it is called again.
                is_ours = isinstance(error, TiepointError)  # Another's words may repeat the password.
                self.complaint = str(error).removeprefix("camera: ") if is_ours else type(error).__name__
                out_of_reach = "lost" if self.pictures else "connecting"
                self.fault = error.fault if isinstance(error, _RefusalError) else out_of_reach
            self._stop.wait(REFUSED_RETRY_S if self.fault == "refused" else RETRY_S)

    def _keep(self, stamp: Stamp, image: np.ndarray) -> None:
        self.pictures.append(FeedPicture(max(stamp.taken_s, stamp.release_s - LATENCY_S), stamp, image))
        while (
            len(self.pictures) > KEPT_PICTURES[0] and self.pictures[0].due_s < stamp.release_s - 2 * LATENCY_S
        ):
            self.pictures.popleft()
        self.fault = "lost"
        self._arrived.set()

    def _from_network(self, address: str) -> _Stamped:
        try:
            with av.open(
                address, options=_OPTIONS, timeout=self.timeout_s, metadata_errors="ignore"
            ) as stream:
                kind = stream.format.name
                if _is_a_file(stream):
                    raise _RefusalError("is a file and not a live camera; download it first")
                if kind in _SEGMENTED:
                    self.timeout_s = SEGMENT_TIMEOUT_S
                speed = None if kind in _UNTIMED else STEADY if kind in _SEGMENTED else CATCH_UP
                most = MOST_MP4_FRAMES if "mp4" in kind else None
                playout = Playout(speed, self._note)
                for own_s, image in islice(decode_stream(stream, "camera"), most):
                    yield playout(own_s, time.monotonic()), image
        # FFmpeg's whole message would repeat the address.
        except (av.HTTPUnauthorizedError, av.HTTPForbiddenError) as error:
            raise _RefusalError(error.strerror, "refused") from None
        except av.HTTPNotFoundError as error:
            raise _RefusalError(error.strerror) from None
        except av.FFmpegError as error:
            raise TiepointError(error.strerror) from None

    def _from_webcam(self, number: int) -> _Stamped:
        device = cv2.VideoCapture(number)
        playout = Playout(None, self._note)
        try:
            if not device.isOpened():
                raise _RefusalError("no such webcam, or it is in use or not permitted")
            while (image := device.read()[1]) is not None:
                yield playout(0, time.monotonic()), image
        finally:
            device.release()


def _is_a_file(stream: InputContainer) -> bool:
    """Fragmented MP4 states the duration of its first fragment, but has no size and no index of frames."""
    if "mp4" in stream.format.name:
        return bool(stream.size) or any(each.frames for each in stream.streams.video)
    return bool(stream.duration)
