"""A run's files, as the site's pages read and change them."""

from collections.abc import Iterable, Mapping
from itertools import product
from pathlib import Path
from typing import Any

import numpy as np

from tiepoint.commands.watch_sinks import RECORDING, SNAPSHOTS, Journal, file_name
from tiepoint.detectors.coco import coco_name
from tiepoint.io.events import EVENTS, TALLIES, events_before
from tiepoint.io.floor_table import FloorRow, floor_between
from tiepoint.io.playback import Playback
from tiepoint.io.site_file import SiteFile
from tiepoint.site.rules import Event
from tiepoint.site.settings import Site
from tiepoint.site.watcher import Watcher


class FolderRecords:
    """A run's `SiteRecords`."""

    def __init__(
        self, folder: Path, file: SiteFile, watcher: Watcher, journal: Journal, is_live: bool
    ) -> None:
        self.lenses = watcher.lenses
        self._file = file
        self._watcher = watcher
        self._journal = journal
        self._is_live = is_live
        self.read_from(folder)

    def read_from(self, folder: Path) -> None:
        """A run on recordings moves its files when it ends."""
        self._folder = folder
        self._playbacks = {name: Playback(folder / RECORDING / file_name(name)) for name in self.site.views}

    @property
    def site(self) -> Site:
        return self._file.site

    @property
    def last_event(self) -> int:
        return self._journal.log.last_id

    def counts(self, of_today: bool) -> dict[tuple[str, str, str], int]:
        counts = self._journal.counts
        kinds = ((self.site.lines, TALLIES[:2]), (self.site.zones, TALLIES[2:]))
        labels = list(map(coco_name, self.site.find))
        zeros = {key: 0 for shapes, tallies in kinds for key in product(shapes, labels, tallies)}
        return zeros | dict(counts.today if of_today and self._is_live else counts.totals)

    def receivers(self) -> list[dict[str, Any]]:
        couriers = self._journal.couriers
        return [
            {"name": each.name, "owed": each.owed, "dropped": each.dropped, "fault": each.fault}
            for each in couriers
        ]

    def events(self, before_s: float, kinds: Iterable[str], most: int) -> list[Event]:
        return events_before(self._folder / EVENTS, before_s, kinds, most)

    def snapshot(self, event_id: int) -> Path:
        return self._folder / SNAPSHOTS / f"{event_id:06}.jpg"

    def places(self, start_s: float, end_s: float) -> list[FloorRow]:
        return list(floor_between(self._folder, start_s, end_s))

    def recorded_from_s(self) -> float | None:
        return min(
            (own for each in self._playbacks.values() if (own := each.start_s) is not None), default=None
        )

    def picture(self, view: str, time_s: float) -> np.ndarray | None:
        return self._playbacks[view].at(time_s)

    def edited(self, marks: Mapping[str, Any], lines: Mapping[str, Any], zones: Mapping[str, Any]) -> Site:
        return self._file.edited(marks, lines, zones)

    def save(self, site: Site) -> None:
        self._file.save(site)
        self._watcher.change(site)
