"""Follow targets on the floor, or in the pixels of a view that has none. Both number them from one count."""

from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass

import numpy as np

from tiepoint.core.detections import Detections, Detector
from tiepoint.core.frame import Frame
from tiepoint.detectors.association import AssociationSettings, Associator
from tiepoint.site.cameras import Viewed
from tiepoint.site.floor import Floor
from tiepoint.site.identities import CameraSight, FloorTracker
from tiepoint.site.rules import FORGOTTEN_S, Footing
from tiepoint.site.target import PLACE
from tiepoint.tracking.boxes import from_corners
from tiepoint.tracking.looks import describe
from tiepoint.tracking.settings import TrackSettings
from tiepoint.tracking.tracker import Tracker

MOST_COVERED = 0.6
MARGIN_M = 0.3
MARGIN_SHARE = 0.15  # Of a box's height: for a person, about the same.
LEAST_MARGIN_PX = 2.0


@dataclass(frozen=True, eq=False)
class Boxed:
    """A target in a view. `corners` are x0, y0, x1, y1."""

    target: int
    label: str
    corners: np.ndarray

    def step(self, time_s: float) -> Footing:
        """It stands at the middle of its lower edge."""
        x0, y0, x1, y1 = self.corners.tolist()
        margin_px = max(MARGIN_SHARE * (y1 - y0), LEAST_MARGIN_PX)
        return Footing(self.target, self.label, time_s, np.array([(x0 + x1) / 2, y1]), margin_px)


class FloorFollower:
    def __init__(self, numbers: Iterator[int], start_score: float) -> None:
        self._tracker = FloorTracker(numbers, start_score)
        settings = AssociationSettings(start_score=start_score)
        self._associators: dict[str, Associator] = defaultdict(lambda: Associator(settings))

    def step(
        self, time_s: float, views: Mapping[str, tuple[Viewed, Detections]], floor: Floor, interval_s: float
    ) -> tuple[list[Footing], list[Footing], dict[str, list[Boxed]]]:
        """Who is there, the places that were measured, and each view's boxes."""
        sightings = {}
        shown = {}
        for name, (view, found) in views.items():
            assert view.picture is not None
            found = found[_are_unexplained(found)]
            looks = describe(view.picture, from_corners(found.boxes.astype(float)))
            tracks = self._associators[name].step(time_s, found, looks=looks).of_detections(len(found))
            for camera, rows, boxes in _by_camera(view, found.boxes, floor.site.views[name], floor):
                own = Detections(boxes, found.scores[rows], found.labels[rows])
                sightings[camera] = CameraSight(floor.placements[camera], own, looks[rows], tracks[rows])
                shown[camera] = name, found.boxes[rows]
        present, measured = [], []
        boxed: dict[str, list[Boxed]] = {name: [] for name in views}
        for target in self._tracker.step(time_s, sightings, interval_s):
            present.append(Footing(target.number, target.label, time_s, target.state[PLACE], MARGIN_M))
            measured += [Footing(target.number, target.label, *place, MARGIN_M) for place in target.places]
            target.places.clear()
            for camera, row in target.rows.items():
                name, corners = shown[camera]
                boxed[name].append(Boxed(target.number, target.label, corners[row]))
        return present, measured, boxed


class ViewFollower:
    """As `track --find` does it, so birds too small for the detector are found by their motion."""

    def __init__(
        self, detector: Detector, classes: Sequence[str], numbers: Iterator[int], start_score: float
    ) -> None:
        settings = TrackSettings(start_score=start_score)
        self._tracker = Tracker(detector, classes, method="fast", settings=settings, history=False)
        self._numbers = numbers
        self._known: dict[int, tuple[int, float]] = {}

    def step(self, frame: Frame) -> list[Boxed]:
        tracks = self._tracker.step(frame)
        seen = tracks[~tracks.lost]
        self._known = {own: each for own, each in self._known.items() if frame.time_s - each[1] < FORGOTTEN_S}
        boxed = []
        for own, label, box in zip(seen.ids.tolist(), seen.labels, seen.boxes, strict=True):
            number = self._known[own][0] if own in self._known else next(self._numbers)
            self._known[own] = number, frame.time_s
            boxed.append(Boxed(number, label, np.append(box[:2], box[:2] + box[2:])))
        return boxed


def _are_unexplained(ranked: Detections) -> np.ndarray:
    """A box that lies mostly in surer ones of its class is a part of someone, or spans two abreast."""
    boxes = ranked.boxes
    sides = np.minimum(boxes[:, None, 2:], boxes[:, 2:]) - np.maximum(boxes[:, None, :2], boxes[:, :2])
    shares = sides.clip(0).prod(axis=2) / (boxes[:, 2:] - boxes[:, :2]).prod(axis=1, keepdims=True)
    is_kept = np.zeros(len(boxes), bool)
    for row, label in enumerate(ranked.labels):
        is_kept[row] = shares[row, is_kept & (ranked.labels == label)].sum() <= MOST_COVERED
    return is_kept


def _by_camera(
    view: Viewed, boxes: np.ndarray, members: Sequence[str], floor: Floor
) -> Iterator[tuple[str, np.ndarray, np.ndarray]]:
    """The view's placed cameras, each with the rows of its boxes, and those in its own pixels.

    A panorama's box goes to the placed camera that faces it most nearly, even beyond that one's picture.
    """
    if view.rig is None:
        yield members[0], np.arange(len(boxes)), boxes
        return
    placed = [each for each in view.rig.views if members[each.number] in floor.placements]
    x0, y0, x1, y1 = boxes.astype(float).T
    x, y = (x0 + x1) / 2, (y0 + y1) / 2
    edges = np.column_stack([x0, y, x, y0, x1, y, x, y1]).reshape(-1, 2)
    if not len(boxes):
        return
    mapped = np.array([view.rig.to_view(each, edges).reshape(-1, 4, 2) for each in placed])
    sizes = np.array([each.size for each in placed])
    off_centre = np.nan_to_num(np.abs(mapped.mean(axis=2) / sizes[:, None] - 0.5).max(axis=2), nan=np.inf)
    for place, each in enumerate(placed):
        own = np.hstack([mapped[place].min(axis=1), mapped[place].max(axis=1)])
        is_sound = (off_centre[place] < 2) & (own[:, 2:] > own[:, :2]).all(axis=1)
        rows = np.flatnonzero((off_centre.argmin(axis=0) == place) & is_sound)
        yield members[each.number], rows, own[rows]
