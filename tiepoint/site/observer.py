"""One look at the site: detect in its views, follow the targets, and apply the lines and zones."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field
from itertools import count

import numpy as np

from tiepoint.core.detections import Detections, Detector
from tiepoint.core.frame import Frame
from tiepoint.detectors.coco import coco_name
from tiepoint.site.cameras import Viewed
from tiepoint.site.floor import Floor
from tiepoint.site.followers import Boxed, FloorFollower, ViewFollower
from tiepoint.site.rules import Event, Footing, LineWatch, ZoneWatch
from tiepoint.site.settings import Shape, Site, SiteZone
from tiepoint.site.tiles import detect_in_tiles

DOUBT = 0.4  # A detection that scores so much under the start score continues no target.
BOXES_KEPT_S = 1.0


@dataclass(frozen=True, eq=False)
class Look:
    """What one look found.

    Attributes:
        events: Those that it decided, as `events.jsonl` has them.
        targets: Who is on the floor, in metres.
        measured: The places on the floor that it measured. A new target brings its earlier ones.
        boxes: By view, the targets' boxes when it was last looked at.
        pictures: By view, the picture that those boxes are in.
        occupancy: By zone.
        alerting: The zones whose alert still holds.
    """

    time_s: float
    events: list[Event] = field(default_factory=list)
    targets: list[Footing] = field(default_factory=list)
    measured: list[Footing] = field(default_factory=list)
    boxes: Mapping[str, list[Boxed]] = field(default_factory=dict)
    pictures: Mapping[str, np.ndarray] = field(default_factory=dict)
    occupancy: Mapping[str, int] = field(default_factory=dict)
    alerting: frozenset[str] = frozenset()


class SiteObserver:
    def __init__(self, site: Site, detector: Detector, first_target: int) -> None:
        self._detector = detector
        self._classes = [coco_name(name) for name in site.find]
        self._start_score = site.start_score or getattr(detector, "sure_score", 0.5)
        self._numbers = count(first_target)
        self._on_floor = FloorFollower(self._numbers, self._start_score)
        self._in_views: dict[str, ViewFollower] = {}
        self._rules: dict[str, tuple[Shape, LineWatch | ZoneWatch]] = {}
        self._seen: dict[str, tuple[float, np.ndarray, list[Boxed]]] = {}

    def look(self, time_s: float, views: Mapping[str, Viewed], floor: Floor, interval_s: float) -> Look:
        """`views` are those that are due. Each is looked at about every `interval_s`."""
        pictures = {name: view.picture for name, view in views.items() if view.picture is not None}
        found = dict(zip(pictures, self._detect(list(pictures.values())), strict=True))
        placed = {name for name in views if floor.placements.keys() & floor.site.views[name]}
        on_floor = {name: (views[name], own) for name, own in found.items() if name in placed}
        targets, measured, boxes = self._on_floor.step(time_s, on_floor, floor, interval_s)
        for name in (name for name in found if name not in placed):
            wraps = bool((rig := views[name].rig) and rig.is_full_turn)
            frame = Frame(time_s, [pictures[name]], detections=[found[name]], wraps=wraps)
            boxes[name] = self._follower(name).step(frame)
        self._remember(time_s, pictures, boxes, interval_s)
        events = [
            self._located(event) for event in self._apply(floor.site, time_s, measured, boxes, interval_s)
        ]
        zones = {name: rule for name, (_, rule) in self._rules.items() if isinstance(rule, ZoneWatch)}
        return Look(
            time_s,
            sorted(events, key=lambda event: event["time_s"]),
            targets,
            measured,
            {name: own for name, (_, _, own) in self._seen.items()},
            {name: picture for name, (_, picture, _) in self._seen.items()},
            {name: zone.occupancy for name, zone in zones.items()},
            frozenset(name for name, zone in zones.items() if zone.is_alerting),
        )

    def _detect(self, pictures: list[np.ndarray]) -> Iterator[Detections]:
        for found in detect_in_tiles(self._detector, pictures) if pictures else ():
            named = Detections(
                found.boxes, found.scores, np.array([coco_name(n) for n in found.labels], object)
            )
            has_area = (named.boxes[:, 2:] > named.boxes[:, :2]).all(axis=1)
            is_likely = named.scores > self._start_score - DOUBT
            yield named[np.isin(named.labels, self._classes) & has_area & is_likely].distinct(
                by_label=True, groups=False
            )

    def _follower(self, view: str) -> ViewFollower:
        if view not in self._in_views:
            self._in_views[view] = ViewFollower(
                self._detector, self._classes, self._numbers, self._start_score
            )
        return self._in_views[view]

    def _remember(
        self,
        time_s: float,
        pictures: Mapping[str, np.ndarray],
        boxes: Mapping[str, list[Boxed]],
        interval_s: float,
    ) -> None:
        oldest_s = time_s - max(BOXES_KEPT_S, 2 * interval_s)
        self._seen = {name: seen for name, seen in self._seen.items() if seen[0] >= oldest_s}
        self._seen |= {name: (time_s, picture, boxes.get(name, [])) for name, picture in pictures.items()}

    def _apply(
        self,
        site: Site,
        time_s: float,
        measured: list[Footing],
        boxes: Mapping[str, list[Boxed]],
        interval_s: float,
    ) -> Iterator[Event]:
        """A line or zone that is as it was keeps its memory when the site is changed."""
        shapes: dict[str, Shape] = {**site.lines, **site.zones}
        self._rules = {
            name: known
            if (known := self._rules.get(name)) and known[0] == shape
            else (shape, _rule(name, shape))
            for name, shape in shapes.items()
        }
        for shape, rule in self._rules.values():
            steps = (
                measured if shape.view is None else [box.step(time_s) for box in boxes.get(shape.view, [])]
            )
            only = set(map(coco_name, shape.only))
            for event in rule.step(
                time_s, [step for step in steps if not only or step.label in only], interval_s
            ):
                yield event | ({"view": shape.view} if shape.view else {})

    def _located(self, event: Event) -> Event:
        """With the view that shows its target largest, and the box there."""
        shown = [
            (name, box.corners)
            for name, (_, _, boxes) in self._seen.items()
            for box in boxes
            if box.target == event["target"] and event.get("view", name) == name
        ]
        if not shown:
            return event
        view, corners = max(shown, key=lambda each: each[1][3] - each[1][1])
        return event | {"view": view, "box": [round(value) for value in corners.tolist()]}


def _rule(name: str, shape: Shape) -> LineWatch | ZoneWatch:
    if isinstance(shape, SiteZone):
        return ZoneWatch(name, np.array(shape.points), shape.alert_after_s, shape.alert_over)
    return LineWatch(name, np.array(shape.points))
