"""Video files and streams, with their own timestamps."""

from collections.abc import Iterable, Iterator
from contextlib import closing
from fractions import Fraction
from itertools import islice
from pathlib import Path
from typing import Self

import av
import cv2
import numpy as np
from av.container import InputContainer

from tiepoint.core.errors import TiepointError
from tiepoint.core.threads import prefetch
from tiepoint.io.images import check_size

NOMINAL_FPS = 30
MISSING_END_S = 0.5
_TICK = Fraction(1, 90_000)
_FRAGMENTS = {"movflags": "empty_moov+default_base_moof", "frag_duration": "1000000", "flush_packets": "1"}

Timed = tuple[float, np.ndarray]


def read_video(path: Path) -> Iterator[Timed]:
    """Each frame's time in seconds and its upright BGR image."""
    try:
        # Absolute, or FFmpeg reads "a:b.mp4" as a URL.
        with av.open(str(path.absolute()), metadata_errors="ignore") as container:
            yield from decode(container, path)
    except av.FFmpegError as error:
        raise TiepointError(f"{path}: not a video, or cut short ({error.strerror})") from None


def frame_rate(path: Path) -> float:
    """The mean over a video's first seconds."""
    times = [time for time, _ in islice(read_video(path), 60)]
    return (len(times) - 1) / (times[-1] - times[0]) if times[-1] > times[0] else NOMINAL_FPS


def decode(container: InputContainer, name: object) -> Iterator[Timed]:
    """Frames before the first keyframe cannot be decoded, but they count toward the later ones' times."""
    if not container.streams.video:
        raise TiepointError(f"{name}: holds no video")
    stream = container.streams.video[0]
    check_size(stream.width, stream.height, name)
    rate, to_bgr = stream.guessed_rate or NOMINAL_FPS, av.video.reformatter.VideoReformatter()
    count, packets, has_begun, has_frames, end_s = 0, 0, False, False, 0.0
    for packet in container.demux():
        if packet.pts is not None and packet.time_base:
            end_s = max(end_s, float((packet.pts + (packet.duration or 0)) * packet.time_base))
        if packet.stream is not stream:
            continue
        packets += packet.size > 0
        has_begun = has_begun or packet.is_keyframe
        count += not has_begun
        for frame in stream.decode(packet) if has_begun else ():
            image = np.rot90(to_bgr.reformat(frame, format="bgr24").to_ndarray(), round(frame.rotation / 90))
            yield float(count / rate if frame.time is None else frame.time), np.ascontiguousarray(image)
            count, has_frames = count + 1, True
    if not has_frames:
        raise TiepointError(f"{name}: holds no frame that can be decoded")
    stated_s = (container.duration or 0) / av.time_base
    tolerance_s = 0 if packets < stream.frames else MISSING_END_S
    if end_s and stated_s - end_s > tolerance_s + 1.5 / rate:
        raise TiepointError(f"{name}: is cut short: it ends after {end_s:.1f} of its {stated_s:.1f} s")


class VideoWriter:
    """H.264, from the first frame added. An odd side is padded by a pixel.

    A `live` file is written in fragments of a second, so it plays even if it is never closed.
    """

    def __init__(self, path: Path, live: bool = False) -> None:
        self._container = av.open(str(path.absolute()), "w", options=_FRAGMENTS if live else {})
        self._live, self._start, self._ticks = live, 0.0, -1

    def add(self, time: float, image: np.ndarray) -> None:
        if image.shape[0] % 2 or image.shape[1] % 2:
            image = cv2.copyMakeBorder(
                image, 0, image.shape[0] % 2, 0, image.shape[1] % 2, cv2.BORDER_CONSTANT
            )
        if self._ticks < 0:
            # x264's macroblock tree gives different bytes from run to run on processors with AVX-512.
            options = {"crf": "18", "preset": "superfast", "x264-params": "mbtree=0"}
            options |= {"tune": "zerolatency"} if self._live else {}
            self._start, self._stream = time, self._container.add_stream("libx264", NOMINAL_FPS, options)
            self._stream.height, self._stream.width = image.shape[:2]
            self._stream.pix_fmt, self._stream.codec_context.time_base = "yuv420p", _TICK
        frame = av.VideoFrame.from_ndarray(cv2.cvtColor(image, cv2.COLOR_BGR2YUV_I420), "yuv420p")
        self._ticks = max(self._ticks + 1, round((time - self._start) / _TICK))
        frame.pts, frame.time_base = self._ticks, _TICK
        self._container.mux(self._stream.encode(frame))

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        with self._container:
            if self._ticks >= 0:
                self._container.mux(self._stream.encode())


def write_video(path: Path, frames: Iterable[Timed], *, live: bool = False) -> None:
    """Encode frames while the next are being made. Ctrl-C is how a `live` recording ends."""
    with VideoWriter(path, live) as video, closing(prefetch(frames)) as made:
        try:
            for time, image in made:
                video.add(time, image)
        except KeyboardInterrupt:
            if not live:
                raise
