"""The publisher's own process: it reads an address and then timed pictures, and sends them as H.264.

It prints why it failed, without the address, which may hold a password.
"""

import pickle
import subprocess
import sys
from collections.abc import Iterable, Iterator
from contextlib import ExitStack, suppress
from fractions import Fraction

import av
import numpy as np
from av.video.frame import PictureType

FORMATS = {"rtsp": "rtsp", "rtsps": "rtsp", "rtmp": "flv", "rtmps": "flv", "srt": "mpegts"}
KEYFRAME_S = 1.0  # A viewer who joins waits for one.
TIMEOUT_US = "5000000"
_TICK = Fraction(1, 90_000)
_X264 = {"crf": "23", "preset": "superfast", "tune": "zerolatency", "x264-params": "repeat-headers=1"}
_BT601 = 6  # FFmpeg's number for the matrix with which it converts BGR.


def send(address: str, pictures: Iterable[tuple[float, np.ndarray]]) -> None:
    with ExitStack() as stack:
        stream = None
        start_s = keyframe_s = -np.inf
        ticks = -1
        for time_s, picture in pictures:
            height, width = (side // 2 * 2 for side in picture.shape[:2])
            if stream is None:
                container = _open(address, stack)
                stream = container.add_stream("libx264", 30, _X264)
                stream.width = width
                stream.height = height
                stream.codec_context.time_base = _TICK
                stream.codec_context.colorspace = _BT601
                start_s = time_s
            frame = av.VideoFrame.from_ndarray(np.ascontiguousarray(picture[:height, :width]), "bgr24")
            frame = frame.reformat(format="yuv420p")
            frame.pts = ticks = max(ticks + 90, round((time_s - start_s) / _TICK))  # FLV counts milliseconds.
            frame.time_base = _TICK
            if time_s - keyframe_s >= KEYFRAME_S:
                keyframe_s = time_s
                frame.pict_type = PictureType.I
            container.mux(stream.encode(frame))


def _open(address: str, stack: ExitStack) -> av.container.OutputContainer:
    scheme = address.partition("://")[0]
    options = {"flush_packets": "1", "rw_timeout": TIMEOUT_US}
    if FORMATS[scheme] == "rtsp":
        options |= {"rtsp_transport": "tcp", "timeout": TIMEOUT_US}
    if scheme != "srt":
        return stack.enter_context(av.open(address, "w", FORMATS[scheme], container_options=options))
    # PyAV's wheels are built without SRT.
    reading = ["-analyzeduration", "300000", "-f", "mpegts", "-i", "-"]
    command = ["ffmpeg", "-loglevel", "quiet", *reading, "-c", "copy", "-f", "mpegts", address]
    relay = stack.enter_context(
        subprocess.Popen(command, 0, stdin=subprocess.PIPE, stdout=subprocess.DEVNULL)
    )
    stack.callback(relay.kill)
    return stack.enter_context(av.open(relay.stdin, "w", "mpegts", container_options=options))


def _received() -> Iterator[tuple[float, np.ndarray]]:
    with suppress(EOFError, pickle.UnpicklingError):
        while True:
            yield pickle.load(sys.stdin.buffer)


if __name__ == "__main__":
    try:
        send(pickle.load(sys.stdin.buffer), _received())
    except (av.FFmpegError, OSError) as error:
        print(error.strerror)
