"""A video file."""

from itertools import islice
from pathlib import Path

from tiepoint.io.video import read_video, stated_length, states_times, stored_size
from tiepoint.sources.base import Source
from tiepoint.sources.capture import Capture, Captures


class Video(Source):
    def __init__(self, path: Path) -> None:
        self.path = path
        self.name = str(path)
        self.origins = (str(path.absolute()),)
        self.is_timed = not path.is_file() or states_times(path)  # A pipe can be read only once.
        self.stored_size = stored_size(path) if path.is_file() else None
        self.stated_length = stated_length(path) if path.is_file() else None

    def read(self, start: int) -> Captures:
        frames = read_video(self.path, lambda line: self.note(f"{self.name}: {line}"), keeps_16_bits=True)
        for time_s, image in islice(frames, start, None):
            yield Capture(time_s, [image])
