"""Several cameras' recordings as one: a stereo pair, or a rig."""

from collections.abc import Iterator, Sequence
from itertools import chain, islice

import numpy as np

from tiepoint.core.errors import TiepointError
from tiepoint.core.pixels import Size, size_of
from tiepoint.runtime.threads import prefetch
from tiepoint.sources.base import Source
from tiepoint.sources.capture import STEREO, Capture, Captures
from tiepoint.sources.inertial import ImuRecording
from tiepoint.sources.synchronise import STEREO_REACH, synchronise

CALENDAR_S = 1e9  # Later times count from 1970.
UNRELATED_S = 3600.0  # Streams' counters that start further apart than this were never one clock.


class Recordings(Source):
    """A stereo pair has only the instants that both cameras took. A rig goes on until all have ended.

    Recordings that are `alike` in kind share a clock. Otherwise each starts at its own first frame.
    """

    def __init__(self, sources: Sequence[Source], view_names: tuple[str, ...], alike: bool) -> None:
        self._sources = sources
        self._alike = alike
        self._is_checked = False
        self._is_stereo = view_names == STEREO
        self.view_names = view_names
        self.name = " and ".join(each.name for each in sources) if self._is_stereo else ", ".join(view_names)
        self.origins = tuple(each.origins[0] for each in sources)
        self.is_timed = all(each.is_timed for each in sources)
        self.stored_size = sources[0].stored_size
        self.stated_length = sources[0].length or sources[0].stated_length
        self.notes = [line for each in sources for line in each.notes]
        for each in sources:
            each.notes = self.notes

    def read(self, start: int) -> Captures:
        instants = synchronise(self._on_one_clock(), self.name, STEREO_REACH if self._is_stereo else None)
        if self._is_stereo:
            instants = (each for each in instants if each[1][1] is not None)
        sizes: dict[str, Size] = {}
        for time_s, images in islice(instants, start, None):
            for source, image in zip(self._sources, images, strict=True):
                if image is not None and sizes.setdefault(source.name, size_of(image)) != size_of(image):
                    raise TiepointError(f"{source.name}: its frames change size at {time_s:.1f} s")
            yield Capture(time_s, images)

    def find_imu(self) -> ImuRecording | None:
        """The left bag's. Only times since 1970 are left as they are, so only they can meet an IMU's."""
        imu = self._sources[0].find_imu() or super().find_imu()
        if imu and self._first(0).time_s < CALENDAR_S:
            raise TiepointError(f"{imu.name}: the two recordings' frames are not timed by its clock")
        return imu

    def _on_one_clock(self) -> list[Iterator[tuple[float, np.ndarray | None]]]:
        streams = [prefetch(source.captures(0)) for source in self._sources]
        firsts = [next(stream) for stream in streams]
        starts_s = [first.time_s for first in firsts]
        if min(starts_s) > CALENDAR_S:
            starts_s = [0.0] * len(firsts)
        elif self._alike and np.ptp(starts_s) < UNRELATED_S:
            starts_s = [min(starts_s)] * len(firsts)
        if not self._is_checked:
            self._require_overlap([first.time_s for first in firsts], starts_s)
        return [
            _from(start_s, chain([first], rest))
            for start_s, first, rest in zip(starts_s, firsts, streams, strict=True)
        ]

    def _require_overlap(self, firsts_s: list[float], zeros_s: list[float]) -> None:
        """Before any frame, since one camera's frames alone would pass for a rig's."""
        starts_s = np.subtract(firsts_s, zeros_s)
        for number, source in enumerate(self._sources):
            others_s = np.delete(starts_s, number)
            later_s = others_s[others_s >= starts_s[number]]
            if len(later_s):
                until_s = zeros_s[number] + later_s.min() - STEREO_REACH.most_s
                if firsts_s[number] >= until_s or any(each.time_s >= until_s for each in source.captures(0)):
                    self._is_checked = True
                    return
        raise TiepointError(
            f"{self.name}: have no moment in common: their clocks start {np.ptp(starts_s):.1f} s apart;"
            " if they did start together, give `fps`"
        )


def _from(start_s: float, captures: Iterator[Capture]) -> Iterator[tuple[float, np.ndarray | None]]:
    return ((capture.time_s - start_s, capture.images[0]) for capture in captures)
