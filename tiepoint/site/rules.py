"""Lines and zones: turn targets' places into events, as they happen.

Each has a margin on both sides, which a target must clear before its side counts. So one who lingers on a
line or at a zone's edge is counted once.
"""

from collections.abc import Collection, Iterator
from dataclasses import dataclass
from typing import Any

import cv2
import numpy as np

LATEST_S = 2.0
"""An event is dated at most so long before the frame that decided it."""
GONE_S = 1.8  # Unseen for so long, a target has left its zones.
FORGOTTEN_S = 10.0
CROWD_S = 0.5  # How long a zone must be too full for an alert.
CALM_S = 3.0  # How long it must not be, before it can alert again.

Event = dict[str, Any]
"""A line of `events.jsonl`."""


@dataclass(frozen=True, eq=False)
class Footing:
    """One target at one time, in metres on the floor or in a view's pixels. `margin` is in the same unit."""

    target: int
    label: str
    time_s: float
    xy: np.ndarray
    margin: float

    def event(self, kind: str, name: str, time_s: float, **more: Any) -> Event:
        return {
            "time_s": time_s,
            "event": kind,
            "name": name,
            "target": self.target,
            "label": self.label,
        } | more


@dataclass
class _Approach:
    side: int
    """Where it last was clear of the line: 1, -1, or 0 if it never was."""
    time_s: float
    offset: np.ndarray
    """Along the line as a share of it, and across it."""
    crossed: tuple[float, float] | None = None
    """When it last went over the line, and where along it."""


class LineWatch:
    def __init__(self, name: str, points: np.ndarray) -> None:
        self._name = name
        self._start = points[0]
        along = points[1] - points[0]
        length = np.linalg.norm(along)
        self._axes = np.array([along / length**2, np.array([-along[1], along[0]]) / length])
        self._approaches: dict[int, _Approach] = {}

    def step(self, time_s: float, steps: Collection[Footing], interval_s: float = 0.0) -> Iterator[Event]:
        for step in steps:
            offset = self._axes @ (step.xy - self._start)
            last = self._approaches.setdefault(step.target, _Approach(0, step.time_s, offset))
            if (offset[1] > 0) != (last.offset[1] > 0):
                share = last.offset[1] / (last.offset[1] - offset[1])
                when_s = last.time_s + share * (step.time_s - last.time_s)
                last.crossed = when_s, last.offset[0] + share * (offset[0] - last.offset[0])
            last.time_s = step.time_s
            last.offset = offset
            if abs(offset[1]) > step.margin:
                side = 1 if offset[1] > 0 else -1
                if last.side == -side and last.crossed and 0 <= last.crossed[1] <= 1:
                    yield step.event(
                        "cross", self._name, max(last.crossed[0], time_s - LATEST_S), direction=side
                    )
                last.side = side
        self._approaches = {
            target: each
            for target, each in self._approaches.items()
            if time_s - each.time_s < FORGOTTEN_S + interval_s
        }


@dataclass
class _Visit:
    entered_s: float
    last: Footing
    has_alerted: bool = False


class ZoneWatch:
    """Alerts once for each who stays `alert_after_s`, and once each time that it holds over `alert_over`."""

    def __init__(
        self, name: str, points: np.ndarray, alert_after_s: float | None, alert_over: int | None
    ) -> None:
        self._name = name
        self._origin = points[0]  # OpenCV's float32 is too coarse for a survey's coordinates.
        self._outline = (points - self._origin).astype(np.float32)
        # Half the depth of a narrow zone's middle, or nobody could clear its margin.
        self._most_margin = cv2.contourArea(self._outline) / cv2.arcLength(self._outline, True) / 2
        self._after_s = np.inf if alert_after_s is None else alert_after_s
        self._over = np.inf if alert_over is None else alert_over
        self._visits: dict[int, _Visit] = {}
        self._is_crowded = False
        self._unchanged_s = -np.inf

    @property
    def occupancy(self) -> int:
        return len(self._visits)

    @property
    def is_alerting(self) -> bool:
        return self._is_crowded or any(visit.has_alerted for visit in self._visits.values())

    def step(self, time_s: float, steps: Collection[Footing], interval_s: float = 0.0) -> Iterator[Event]:
        for step in steps:
            depth = cv2.pointPolygonTest(self._outline, (step.xy - self._origin).tolist(), True)
            margin = min(step.margin / 2, self._most_margin)
            when_s = max(step.time_s, time_s - LATEST_S)
            if visit := self._visits.get(step.target):
                visit.last = step
                if depth < -step.margin / 2:
                    yield self._leave(step.target, when_s)
                elif step.time_s - visit.entered_s >= self._after_s and not visit.has_alerted:
                    visit.has_alerted = True
                    yield step.event("alert", self._name, when_s, reason="dwell", dwell_s=self._after_s)
            elif depth > margin:
                self._visits[step.target] = _Visit(when_s, step)
                yield step.event("enter", self._name, when_s)
        for target, visit in list(self._visits.items()):
            if time_s - visit.last.time_s > max(GONE_S, 2.5 * interval_s):
                yield self._leave(target, max(visit.last.time_s, time_s - LATEST_S))
        yield from self._watch_crowd(time_s)

    def _leave(self, target: int, time_s: float) -> Event:
        visit = self._visits.pop(target)
        return visit.last.event("leave", self._name, time_s, dwell_s=round(time_s - visit.entered_s, 1))

    def _watch_crowd(self, time_s: float) -> Iterator[Event]:
        if (self.occupancy > self._over) == self._is_crowded:
            self._unchanged_s = time_s
        elif time_s - self._unchanged_s >= (CALM_S if self._is_crowded else CROWD_S):
            self._is_crowded = not self._is_crowded
            self._unchanged_s = time_s
            if self._is_crowded:
                newest = max(self._visits.values(), key=lambda visit: visit.entered_s)
                yield newest.last.event("alert", self._name, time_s, reason="occupancy", count=self.occupancy)
