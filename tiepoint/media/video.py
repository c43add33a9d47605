"""Video files, with their own timestamps."""

from collections.abc import Iterable, Iterator
from fractions import Fraction
from itertools import chain
from pathlib import Path

import av
import numpy as np

from tiepoint.errors import TiepointError

NOMINAL_FPS = 30
_TICK = Fraction(1, 90_000)


def read_video(path: Path) -> Iterator[tuple[float, np.ndarray]]:
    """Each frame's time in seconds and its upright BGR image."""
    try:
        with av.open(str(path.absolute())) as container:  # Absolute, or FFmpeg reads "a:b.mp4" as a URL.
            if not container.streams.video:
                raise TiepointError(f"{path}: holds no video")
            stream = container.streams.video[0]
            rate = stream.guessed_rate or NOMINAL_FPS
            for count, frame in enumerate(container.decode(stream)):
                image = np.rot90(frame.to_ndarray(format="bgr24"), round(frame.rotation / 90))
                yield float(count / rate if frame.time is None else frame.time), np.ascontiguousarray(image)
    except av.FFmpegError as error:
        raise TiepointError(f"{path}: not a video, or cut short ({error.strerror})") from None


def write_video(path: Path, frames: Iterable[tuple[float, np.ndarray]]) -> None:
    """Encode (time, image) pairs as H.264. An odd width or height is padded by one pixel."""
    frames = iter(frames)
    start, image = next(frames)
    padding = ((0, image.shape[0] % 2), (0, image.shape[1] % 2), (0, 0))
    with av.open(str(path.absolute()), "w") as container:
        # x264's macroblock tree gives different bytes from run to run on processors with AVX-512.
        options = {"crf": "18", "preset": "veryfast", "x264-params": "mbtree=0"}
        stream = container.add_stream("libx264", rate=NOMINAL_FPS, options=options)
        stream.height, stream.width = np.pad(image, padding).shape[:2]
        stream.pix_fmt = "yuv420p"
        stream.codec_context.time_base = _TICK
        ticks = -1
        for time, picture in chain([(start, image)], frames):
            frame = av.VideoFrame.from_ndarray(np.pad(picture, padding), format="bgr24")
            ticks = max(ticks + 1, round((time - start) / _TICK))
            frame.pts, frame.time_base = ticks, _TICK
            container.mux(stream.encode(frame))
        container.mux(stream.encode())
