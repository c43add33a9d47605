"""The default method where depth is registered: culling's keyframe tracker, with nothing culled."""

import numpy as np

from tiepoint.core.camera import Camera
from tiepoint.slam.history import refine_path
from tiepoint.slam.odometry_settings import OdometrySettings
from tiepoint.slam.sensor import DEPTH_BASELINE_M, Sensor
from tiepoint.slam.tracker import Located, MapTracker, View


class DepthOdometer:
    def __init__(self, camera: Camera, settings: OdometrySettings) -> None:
        self._tracker = MapTracker(Sensor(camera, DEPTH_BASELINE_M, settings.mapping))
        self._times: list[float] = []
        self._path: list[Located] = []

    def step(self, time: float, grey: np.ndarray, depth_m: np.ndarray) -> tuple[np.ndarray, bool]:
        """The live `world_from_camera`, and whether it was measured."""
        view = View(time, grey, depth_m)
        located = self._tracker.keep(view, self._tracker.locate(view), np.ones(grey.shape, bool))
        self._times.append(time)
        self._path.append(located)
        return located.world_from_camera, bool(len(located.sightings))

    def finish(self) -> np.ndarray:
        return refine_path(self._tracker, np.array(self._times), self._path)
