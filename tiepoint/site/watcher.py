"""Watch a site: put all its cameras' targets on one floor, and decide events as they happen."""

import logging
from collections.abc import Mapping
from dataclasses import dataclass, field

import numpy as np

from tiepoint.core.camera import Camera
from tiepoint.core.detections import Detector
from tiepoint.core.errors import TiepointError
from tiepoint.core.frame import Frame
from tiepoint.core.perception import Perception
from tiepoint.core.pixels import Size, size_of
from tiepoint.detectors.coco import coco_name
from tiepoint.site.cameras import SOUND, OneCamera, Panorama, Viewed
from tiepoint.site.floor import Floor
from tiepoint.site.observer import Look, SiteObserver
from tiepoint.site.paths import FloorHistory, FloorPaths
from tiepoint.site.rules import Event
from tiepoint.site.schedule import LiveSchedule, Schedule
from tiepoint.site.settings import Site
from tiepoint.stitching.results import why_unused
from tiepoint.stitching.rig.rig import Rig

CONNECTING_S = 10.0  # A camera that has not answered by then is reported as missing.
_log = logging.getLogger("tiepoint")


@dataclass(frozen=True)
class SiteMemory:
    """What an earlier run knew, by name, so that a restart carries on from it."""

    last_target: int = 0
    states: Mapping[str, str] = field(default_factory=dict)
    sizes: Mapping[str, Size] = field(default_factory=dict)
    rigs: Mapping[str, Rig] = field(default_factory=dict)


@dataclass(frozen=True, eq=False)
class Watched:
    """The site at one frame.

    Attributes:
        views: Each camera's or panorama's picture.
        states: Each camera's, such as "ok", "missing" or "frozen".
        events: Those decided since the last frame, as `events.jsonl` has them.
        looks: The detector's looks since the last frame.
        latest: The last look so far, which has the targets and the zones' occupancy.
        floor: Where the cameras stand. `floor.from_above(images)` is the view from above.
        looks_per_s: How often each view is being looked at. It falls while `is_overloaded`.
    """

    views: Mapping[str, Viewed]
    states: Mapping[str, str]
    events: list[Event]
    looks: list[Look]
    latest: Look
    floor: Floor
    looks_per_s: float
    is_overloaded: bool

    @property
    def images(self) -> dict[str, np.ndarray]:
        """The pictures of the cameras that are sound."""
        return {name: image for view in self.views.values() for name, image in view.images.items()}


class Watcher:
    """Takes frames with an image, or None, for each of the site's cameras, in their order.

    Args:
        site: Its cameras' marks, its lines and its zones.
        detector: Any callable from a list of images to a `Detections` for each.
        realtime: For live cameras. The detector leaves `step`, and looks less often if it cannot keep up.
            Nothing is kept for `finish()`, and a camera whose marks do not fit is reported instead of raised.
        lenses: The calibrations of the cameras that have one.
        plan: The image of the site's plan.
        memory: What an earlier run knew.

    Example:
        >>> from tiepoint import Detections
        >>> marks = [[100, 120, 0, 10], [300, 120, 10, 10], [390, 280, 10, 0], [10, 280, 0, 0]]
        >>> site = Site(cameras={"hall": {"floor": marks}}, lines={"door": [[5, 0], [5, 10]]})
        >>> watcher = Watcher(site, lambda _: [Detections([[x, 160, x + 20, 205]], [0.9], ["person"])])
        >>> for step, x in enumerate(range(120, 260, 8)):
        ...     for event in watcher.step(Frame(step / 5, [np.full((300, 400), 99, np.uint8)])).events:
        ...         print(event["event"], event["name"], event["direction"])
        cross door -1
    """

    def __init__(
        self,
        site: Site,
        detector: Detector,
        *,
        realtime: bool = False,
        lenses: Mapping[str, Camera] | None = None,
        plan: np.ndarray | None = None,
        memory: SiteMemory | None = None,
    ) -> None:
        _check(site, detector)
        memory = memory or SiteMemory()
        self.site = site
        self.perception = Perception()
        self.about = Perception(detector).about
        self.notes: list[str] = []
        self.sizes = {name: size for name, size in memory.sizes.items() if name in site.cameras}
        self.lenses = lenses or {}
        self._is_realtime = realtime
        self._views = {name: self._view(name, members, memory) for name, members in site.views.items()}
        self._states = dict(memory.states)
        self._floor = Floor(site, plan, {}, {})
        observer = SiteObserver(site, detector, memory.last_target + 1)
        self._schedule = (LiveSchedule if realtime else Schedule)(observer.look, site.looks_per_s)
        self._latest = Look(0.0)
        self._start_s = np.inf
        self._history = FloorHistory()

    def step(self, frame: Frame) -> Watched:
        self._start_s = min(self._start_s, frame.time_s)
        self._take_up_changes()
        views = self._views_of(frame)
        floor = self._placed(views)
        states = self._states_of(views, floor)
        looks = self._schedule.step(frame.time_s, views, floor)
        events = [*self._camera_events(frame.time_s, states), *(e for look in looks for e in look.events)]
        self._latest = looks[-1] if looks else self._latest
        if not self._is_realtime:
            self._history.add(frame.time_s, [step for look in looks for step in look.measured])
        load = self._schedule.looks_per_s, self._schedule.is_overloaded
        return Watched(views, states, events, looks, self._latest, floor, *load)

    def finish(self) -> FloorPaths:
        """Every target's path on the floor, refined with hindsight."""
        self.close()
        return self._history.refined()

    def close(self) -> None:
        """End a realtime watcher's thread."""
        self._schedule.close()

    def change(self, site: Site) -> None:
        """Take other marks, lines and zones from the next frame on. Any thread may call it."""
        if site.views != self.site.views:
            raise TiepointError("the cameras or panoramas have changed, which needs a restart")
        self.site = site

    def _view(self, name: str, members: list[str], memory: SiteMemory) -> OneCamera | Panorama:
        if name in self.site.panoramas:
            lenses = [self.lenses[each] for each in members] if self.lenses.keys() >= set(members) else []
            return Panorama(name, members, lenses, memory.rigs.get(name), self._is_realtime)
        return OneCamera(name, self.sizes.get(name), memory.states.get(name) == "frozen")

    def _take_up_changes(self) -> None:
        """New marks for a camera that was moved or resized were set in its new picture."""
        site, old = self.site, self._floor.site
        if site is old:
            return
        for name in site.cameras.keys() & self._views.keys():
            if self._states.get(name) in ("moved", "resized") and site.pixels_of(name) != old.pixels_of(name):
                self.sizes = {other: size for other, size in self.sizes.items() if other != name}
                self._views[name] = OneCamera(name, None, was_frozen=False)
        self._floor = Floor(site, self._floor.plan, {}, {})

    def _views_of(self, frame: Frame) -> dict[str, Viewed]:
        names = list(self.site.cameras)
        if len(frame.images) != len(names):
            raise TiepointError(f"the site has {len(names)} cameras, but the frame has {len(frame.images)}")
        faults = [why_unused(frame, place) for place in range(len(names))]
        if frame.faults and frame.time_s - self._start_s < CONNECTING_S:
            faults = [
                given if given == "connecting" else own
                for given, own in zip(frame.faults, faults, strict=True)
            ]
        views = {}
        for name, members in self.site.views.items():
            places = [names.index(member) for member in members]
            images = [frame.images[place] for place in places]
            views[name] = self._views[name].step(frame.time_s, images, [faults[p] for p in places])
        return views

    def _placed(self, views: Mapping[str, Viewed]) -> Floor:
        self.sizes = self.sizes | {
            n: size_of(image) for view in views.values() for n, image in view.images.items()
        }
        before = self._floor
        self._floor = floor = before.with_cameras(self.sizes, self.lenses)
        for name in sorted(floor.faults.keys() - before.faults.keys()):
            if not self._is_realtime:
                raise floor.faults[name]
            _log.warning("%s", floor.faults[name])
        for name in sorted(floor.placements.keys() - before.placements.keys()):
            for doubt in floor.doubts(name):
                self.notes.append(f"{name}: {doubt}")
                _log.warning("%s: %s", name, doubt)
        return floor

    def _states_of(self, views: Mapping[str, Viewed], floor: Floor) -> dict[str, str]:
        states = {name: state for view in views.values() for name, state in view.states.items()}
        return {
            name: "unplaced" if name in floor.faults and states[name] in SOUND else states[name]
            for name in self.site.cameras
        }

    def _camera_events(self, time_s: float, states: Mapping[str, str]) -> list[Event]:
        news = {
            n: state for n, state in states.items() if state not in ("connecting", self._states.get(n, "ok"))
        }
        self._states |= news
        return [
            {"time_s": time_s, "event": "camera", "name": name, "target": None, "label": None, "state": state}
            for name, state in news.items()
        ]


def _check(site: Site, detector: Detector) -> None:
    for keys, reason in site.mistakes():
        raise TiepointError(f"{'.'.join(map(str, keys))}: {reason}")
    for name in unknown_classes(site, detector):
        raise TiepointError(f"find: the detector has no class {name!r}")


def unknown_classes(site: Site, detector: Detector) -> list[str]:
    known = set(map(coco_name, getattr(detector, "classes", None) or site.find))
    return [name for name in site.find if coco_name(name) not in known]
