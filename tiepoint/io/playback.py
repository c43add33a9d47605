"""Find the picture at any time in a recording's segments, the one that is being written too."""

import threading
from collections.abc import Generator
from contextlib import suppress
from pathlib import Path

import av
import numpy as np

from tiepoint.io.segments import segment_starts

HELD_S = 1.5  # A picture stands for so long. After that the recording has a gap.
DECODED_AHEAD_S = 3.0  # Farther on, seeking is quicker.

_Frames = Generator[tuple[float, av.VideoFrame], None, None]


class Playback:
    """It keeps its place, so that playing on decodes each frame once. Any thread may call it."""

    def __init__(self, folder: Path) -> None:
        self._folder = folder
        self._lock = threading.Lock()
        self._frames: _Frames | None = None
        self._shown: tuple[float, av.VideoFrame] | None = None
        self._coming: tuple[float, av.VideoFrame] | None = None

    @property
    def start_s(self) -> float | None:
        return min(segment_starts(self._folder).values(), default=None)

    def at(self, time_s: float) -> np.ndarray | None:
        time_s += 0.002  # Times are rounded to milliseconds in the tables.
        with self._lock:
            is_near = self._shown and self._shown[0] <= time_s < self._shown[0] + DECODED_AHEAD_S
            if not (is_near and self._coming):
                self._seek(time_s)
            while self._frames and self._coming and self._coming[0] <= time_s:
                self._shown, self._coming = self._coming, next(self._frames, None)
            if self._shown is None or time_s - self._shown[0] > HELD_S:
                return None
            return self._shown[1].to_ndarray(format="bgr24")

    def _seek(self, time_s: float) -> None:
        if self._frames:
            self._frames.close()
        self._frames = self._shown = self._coming = None
        begun = [
            (start_s, name) for name, start_s in segment_starts(self._folder).items() if start_s <= time_s
        ]
        if begun:
            start_s, name = max(begun)
            self._frames = _frames_from(self._folder / name, start_s, time_s)
            self._coming = next(self._frames, None)


def _frames_from(path: Path, start_s: float, time_s: float) -> _Frames:
    """From the last keyframe before a time. The segment may end in half a fragment, or have been deleted."""
    with suppress(av.FFmpegError, IndexError), av.open(str(path.absolute())) as container:
        container.seek(round(min(time_s - start_s, 1e6) * av.time_base))
        for frame in container.decode(video=0):
            yield start_s + frame.time, frame
