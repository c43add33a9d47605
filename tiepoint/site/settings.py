"""What a site is: the content of `site.yaml`."""

from collections.abc import Iterator
from typing import Annotated, Any, Self

import cv2
import numpy as np
from pydantic import ConfigDict, Field, NonNegativeFloat, NonNegativeInt, PositiveFloat, model_validator

from tiepoint.core.settings import Settings, Share
from tiepoint.detectors.base import DetectorSettings

FARTHEST = 1e8
Coordinate = Annotated[float, Field(ge=-FARTHEST, le=FARTHEST)]
Point = Annotated[list[Coordinate], Field(min_length=2, max_length=2)]
Mark = Annotated[list[Coordinate], Field(min_length=4, max_length=4)]
Name = Annotated[str, Field(min_length=1, max_length=60)]
Mistake = tuple[tuple[str | int, ...], str]
"""The keys that lead to it, and what is wrong."""


class _Part(Settings):
    model_config = ConfigDict(coerce_numbers_to_str=True, hide_input_in_errors=True)


class SiteCamera(_Part):
    """The keys after `floor` are its source's options."""

    source: str = Field(default="", repr=False)
    floor: list[Mark] = Field(default=[], max_length=100)
    """Marks: a pixel's x and y, then its place on the floor in metres."""
    camera: str | None = None
    fps: PositiveFloat | None = None
    frames: str | None = None
    times: str | None = None
    topics: str | None = None

    @model_validator(mode="before")
    @classmethod
    def _from_a_source_alone(cls, given: Any) -> Any:
        return {"source": given} if isinstance(given, str) else given


class FloorPlan(_Part):
    """A picture of the floor. x runs to its right, and y down it or up it, as the marks have it."""

    image: str
    metres_per_px: PositiveFloat
    origin: Point | None = None
    """The pixel at which the floor's x and y are 0. Without it, the corner from which both grow."""


class Shape(_Part):
    points: list[Point] = Field(max_length=200)
    view: Name | None = None
    """The camera or panorama in whose pixels the points are. Without it they are metres on the floor."""
    only: list[str] = Field(default=[])
    """The classes that it counts. Without it, all."""

    @model_validator(mode="before")
    @classmethod
    def _from_points_alone(cls, given: Any) -> Any:
        return {"points": given} if isinstance(given, list) else given

    @property
    def corners(self) -> np.ndarray:
        """(N, 2), with a zone's first point again at the end."""
        return np.array([*self.points, self.points[0]] if len(self.points) > 2 else self.points)


class SiteLine(Shape):
    @model_validator(mode="after")
    def _has_two_ends(self) -> Self:
        if len(self.points) != 2 or self.points[0] == self.points[1]:
            raise ValueError("a line needs two different points")
        return self


class SiteZone(Shape):
    alert_after_s: NonNegativeFloat | None = None
    alert_over: NonNegativeInt | None = None

    @model_validator(mode="after")
    def _has_an_area(self) -> Self:
        points = np.reshape(self.points, (-1, 2))
        if len(points) < 3 or not cv2.contourArea((points - points[0]).astype(np.float32)):
            raise ValueError("a zone needs three or more points, in order around an area")
        return self


class Site(_Part):
    """The content of `site.yaml`. A `Watcher` is handed frames, so its cameras need no `source`.

    Example:
        >>> site = Site(cameras={"door": {}, "a": {}, "b": {}}, panoramas={"sky": ["a", "b"]})
        >>> site.views, site.find
        ({'door': ['door'], 'sky': ['a', 'b']}, ['person'])
    """

    cameras: dict[Name, SiteCamera] = Field(min_length=1, max_length=64)
    panoramas: dict[Name, Annotated[list[Name], Field(min_length=2)]] = Field(default={})
    plan: FloorPlan | None = None
    find: list[str] = Field(default=["person"], min_length=1)
    lines: dict[Name, SiteLine] = Field(default={})
    zones: dict[Name, SiteZone] = Field(default={})
    notify: list[str] = Field(default=[], repr=False)
    looks_per_s: PositiveFloat = 8.0
    """The most pictures a second that the detector takes from each view."""
    count_every_s: float = Field(default=900.0, ge=1)
    start_score: Share | None = None
    """The score that starts a target. Without it, the one from which the detector is usually right."""
    detector: DetectorSettings = DetectorSettings(size=384, score=0.1)

    @model_validator(mode="before")
    @classmethod
    def _as_people_type_it(cls, given: Any) -> Any:
        """An empty key is no key, one item needs no brackets, and a detector's other settings stay."""
        if not isinstance(given, dict):
            return given
        given = {key: value for key, value in given.items() if value is not None}
        if isinstance(find := given.get("find"), str):
            given["find"] = [name.strip() for name in find.split(",")]
        if isinstance(notify := given.get("notify"), str):
            given["notify"] = [notify]
        detector = given.get("detector", {})
        if isinstance(detector := {"model": detector} if isinstance(detector, str) else detector, dict):
            given["detector"] = cls.model_fields["detector"].default.model_dump() | detector
        return given

    @property
    def views(self) -> dict[str, list[str]]:
        """What is watched, each with its cameras: the panoramas, and the cameras that are in none."""
        joined = {name for members in self.panoramas.values() for name in members}
        return {name: [name] for name in self.cameras if name not in joined} | self.panoramas

    def marks(self, camera: str) -> np.ndarray:
        return np.reshape(self.cameras[camera].floor, (-1, 4)).astype(float)

    def pixels_of(self, camera: str) -> list[list[float]]:
        """All that was set in a camera's picture: its marks, and the points of its own lines and zones."""
        shapes = [shape for shape in (*self.lines.values(), *self.zones.values()) if shape.view == camera]
        return [*self.cameras[camera].floor, *(point for shape in shapes for point in shape.points)]

    def mistakes(self) -> Iterator[Mistake]:
        """Where its parts do not go together."""
        joined: set[str] = set()
        for name, members in self.panoramas.items():
            if name in self.cameras:
                yield ("panoramas", name), "a camera has this name too"
            for place, member in enumerate(members):
                if member not in self.cameras:
                    yield ("panoramas", name, place), f"there is no camera {member!r}"
                elif member in joined:
                    yield ("panoramas", name, place), f"{member!r} is in a panorama already"
                joined.add(member)
        for name, camera in self.cameras.items():
            if 0 < len(camera.floor) < 4:
                yield ("cameras", name, "floor"), f"give at least 4 marks, not {len(camera.floor)}"
        for name in self.lines.keys() & self.zones.keys():
            yield ("zones", name), "a line has this name too"
        has_floor = any(camera.floor for camera in self.cameras.values())
        for kind, shapes in (("lines", self.lines), ("zones", self.zones)):
            for name, shape in shapes.items():
                if shape.view is None and not has_floor:
                    yield (kind, name), "is on the floor, but no camera has floor marks; add them, or a view"
                if shape.view is not None and shape.view not in self.views:
                    yield (kind, name, "view"), f"{shape.view!r} is not one of {', '.join(self.views)}"
                if strays := set(shape.only) - set(self.find):
                    yield (kind, name, "only"), f"{min(strays)!r} is not among the classes to find"
