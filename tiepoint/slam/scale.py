"""Where lengths get their metres, and which poses share the first map's unit."""

import numpy as np

from tiepoint.slam.backend.road import RoadScale
from tiepoint.slam.map import Keyframe, Map
from tiepoint.slam.results import ARBITRARY
from tiepoint.slam.sensor import Sensor


class Scale:
    """`saved` is a saved map's scale, or None. The `road` counts only while no sensor gives metres."""

    def __init__(self, world: Map, sensor: Sensor, saved: str | None, road: RoadScale | None) -> None:
        self._world = world
        self._sensor = sensor
        self._saved = saved
        self._road = road

    @property
    def road(self) -> RoadScale | None:
        return None if self._sensor.has_range or self._world.metric_legs else self._road

    def name(self, leg: int = 0) -> str:
        if self._sensor.has_range or self._sensor.is_pair:
            return "metres"
        if leg in self._world.metric_legs:
            return self._saved if self._saved and self._saved != ARBITRARY and not leg else "metres"
        if self.road and self.road.is_metric:
            return f"metres, from a camera height of {self.road.height_m:g} m"
        return ARBITRARY

    def is_tied(self, keyframe: Keyframe) -> bool:
        """Whether it lies in the first map, by steps whose lengths were all measured in one unit."""
        if keyframe.map:
            return False
        if not keyframe.leg or self._sensor.has_range or {0, keyframe.leg} <= self._world.metric_legs:
            return True
        return self.road is not None and {0, keyframe.leg} <= self.road.legs

    def in_metres(self, points: np.ndarray) -> np.ndarray:
        """Points of the map near the camera, in metres if only the road knows them."""
        return self.road.in_metres(points) if self.road else points

    @property
    def gain(self) -> float:
        """By how much `in_metres` stretches lengths."""
        return self.road.gain if self.road else 1.0
