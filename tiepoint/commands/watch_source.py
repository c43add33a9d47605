"""Open a site's cameras as one source, whose frames hold an image for each."""

import time
from collections.abc import Iterator, Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from tiepoint.core.camera import Camera
from tiepoint.core.errors import TiepointError
from tiepoint.core.frame import Frame
from tiepoint.io.calibration import read_calibration
from tiepoint.io.site_file import SiteFile
from tiepoint.sources.addresses import is_address, webcam_number, without_passwords
from tiepoint.sources.base import Source
from tiepoint.sources.derived import Derived
from tiepoint.sources.factory import open_source
from tiepoint.sources.synchronise import synchronise

SLEW = 0.1
MOST_AGE_S = 5.0  # Pictures that seem older may come from a camera whose clock is slow.
CLOCK_JUMP_S = 5.0
RECORDING_KEYS = ("fps", "frames", "times", "topics")


def open_site(file: SiteFile) -> Source:
    """Live frames are timed in Unix seconds, so that a restart's follow on."""
    sources = {
        name: file.filled(("cameras", name, "source"), own.source) for name, own in file.site.cameras.items()
    }
    is_live = {name: is_address(own) or webcam_number(own) is not None for name, own in sources.items()}
    for name, source in sources.items():
        if not source:
            raise file.mistake(("cameras", name, "source"), "is needed")
        if is_live[name] != next(iter(is_live.values())):
            raise file.mistake(
                ("cameras", name, "source"), "files and live cameras cannot be watched together"
            )
    if not any(is_live.values()):
        return _Recordings(file.path.name, [_open_recording(file, name) for name in sources])
    for name, source in sources.items():
        for key in (key for key in RECORDING_KEYS if getattr(file.site.cameras[name], key) is not None):
            raise file.mistake(("cameras", name, key), "applies to recordings, not to a live camera")
        try:
            open_source([source], waits=True).close()
        except TiepointError as error:
            raise file.mistake(("cameras", name, "source"), error) from None
    cameras = open_source(list(sources.values()), waits=True)
    live = Derived(cameras, lambda: _on_the_wall_clock(cameras))
    live.name = file.path.name
    return live


def read_lenses(file: SiteFile) -> dict[str, Camera]:
    lenses = {}
    for name, own in file.site.cameras.items():
        if own.camera:
            keys = "cameras", name, "camera"
            path = file.beside(keys, own.camera)
            try:
                lenses[name] = read_calibration(path if path.exists() else own.camera, [name]).camera
            except (TiepointError, OSError) as error:
                raise file.mistake(keys, error) from None
    return lenses


def _on_the_wall_clock(cameras: Source) -> Iterator[Frame]:
    """The cameras' own intervals are kept, and their drift is taken out slowly. Time never steps back."""
    offset_s = last_s = 0.0
    for frame in cameras:
        behind_s = max(frame.taken_at or 0, time.time() - MOST_AGE_S) - frame.time_s - offset_s
        most_s = SLEW * (frame.time_s - last_s)
        offset_s += behind_s if behind_s > CLOCK_JUMP_S else float(np.clip(behind_s, -most_s, most_s))
        last_s = frame.time_s
        yield replace(frame, time_s=offset_s + frame.time_s)


def _open_recording(file: SiteFile, name: str) -> Source:
    own = file.site.cameras[name]
    keys = "cameras", name, "source"
    path = file.beside(keys, own.source)
    if not path.exists():
        raise file.mistake(keys, f"no such file or folder: {without_passwords(own.source)}")
    options: dict[str, Any] = own.model_dump(include=set(RECORDING_KEYS))
    options["times"] = own.times and file.beside(("cameras", name, "times"), own.times)
    try:
        source = open_source(path, reads_depth=False, reads_imu=False, **options)
    except TiepointError as error:
        raise file.mistake(keys, error) from None
    if not source.is_timed:
        raise file.mistake(keys, "its frames have no times; add fps beside it")
    return source


class _Recordings(Source):
    """Each has its own options. Their times are on one clock."""

    def __init__(self, name: str, sources: Sequence[Source]) -> None:
        self.name = name
        self.paths = tuple(path for source in sources for path in source.paths)
        self.count = sources[0].count
        self._sources = sources

    def __iter__(self) -> Iterator[Frame]:
        faults: list[str | None] = [None] * len(self._sources)

        def timed(number: int) -> Iterator[tuple[float, np.ndarray]]:
            yield from ((frame.time_s, frame.image) for frame in self._sources[number])
            faults[number] = "ended"

        streams = list(map(timed, range(len(self._sources))))
        for index, (time_s, images) in enumerate(synchronise(streams, self.name)):
            own = [fault if image is None else None for image, fault in zip(images, faults, strict=True)]
            yield Frame(time_s, images, index=index, faults=own)
