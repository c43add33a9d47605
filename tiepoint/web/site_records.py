"""What a site's pages need of its files, which they do not read themselves."""

from collections.abc import Iterable, Mapping
from pathlib import Path
from typing import Any, Protocol

import numpy as np

from tiepoint.core.camera import Camera
from tiepoint.site.rules import Event
from tiepoint.site.settings import Site


class SiteRecords(Protocol):
    lenses: Mapping[str, Camera]

    @property
    def site(self) -> Site:
        """As it is saved."""

    @property
    def last_event(self) -> int: ...

    def counts(self, of_today: bool) -> dict[tuple[str, str, str], int]:
        """By line or zone, class, and tally. With zeros, or Prometheus would miss a first increase."""

    def receivers(self) -> list[dict[str, Any]]:
        """Each one's `name`, `fault`, and how many events are `owed` and were `dropped`."""

    def events(self, before_s: float, kinds: Iterable[str], most: int) -> list[Event]:
        """The latest first."""

    def snapshot(self, event_id: int) -> Path: ...

    def places(self, start_s: float, end_s: float) -> list[tuple[float, int, str, float, float]]:
        """Rows of `floor.csv`."""

    def recorded_from_s(self) -> float | None: ...

    def picture(self, view: str, time_s: float) -> np.ndarray | None:
        """From the recording, which may be smaller than the view."""

    def edited(self, marks: Mapping[str, Any], lines: Mapping[str, Any], zones: Mapping[str, Any]) -> Site:
        """Raises `TiepointError` for a mistake in them."""

    def save(self, site: Site) -> None:
        """And watch by it from now on."""
