"""The default method of `Slam`: one front end and one map, whatever the sensors."""

from dataclasses import replace
from typing import Any

import numpy as np

from tiepoint.core.camera import Camera
from tiepoint.core.errors import TiepointError
from tiepoint.core.frame import Frame
from tiepoint.slam.backend.mapper import Mapper
from tiepoint.slam.backend.road import RoadScale
from tiepoint.slam.frontend.fixed import FixedParts
from tiepoint.slam.frontend.tracker import FrontEnd
from tiepoint.slam.frontend.view import View
from tiepoint.slam.frontend.viewer import Viewer
from tiepoint.slam.inertial.aid import Unaided
from tiepoint.slam.inertial.inertia import Inertia
from tiepoint.slam.inertial.samples import ImuSamples
from tiepoint.slam.map import Keyframe, Map
from tiepoint.slam.masks import Masks
from tiepoint.slam.odometry_settings import OdometrySettings
from tiepoint.slam.report import Reporter
from tiepoint.slam.results import ARBITRARY, CameraPath, PoseEstimate
from tiepoint.slam.saved import SavedMap, restore
from tiepoint.slam.scale import Scale
from tiepoint.slam.surfaces import Surfaces
from tiepoint.slam.trajectory import FramePoses
from tiepoint.slam.worker import BackgroundWorker, Worker


class KeyframeSlam:
    def __init__(
        self,
        settings: OdometrySettings,
        camera: Camera | None,
        history: bool = True,
        realtime: bool = False,
        masker: Masks | None = None,
        camera_height: float | None = None,
        map: SavedMap | None = None,
        localise: bool = False,
    ) -> None:
        if camera_height is not None and not 0 < camera_height < 20:
            raise TiepointError(f"camera height {camera_height:g}: give it in metres, above 0 and under 20")
        if map and not camera:
            raise TiepointError("to be found in a saved map, a camera needs its calibration: give `camera`")
        if localise and not map:
            raise TiepointError("`localise` finds the camera in a saved map: give `map`")
        self.about: dict[str, Any] = {"settings": settings.model_dump()}
        self._camera = camera
        self._settings = settings
        self._history = history
        self._masker = masker
        self._height_m = camera_height
        self._saved = map
        self._localises = localise
        self._worker = BackgroundWorker() if realtime else Worker()
        self._fixed = FixedParts()
        self._has_begun = False

    def step(self, frame: Frame) -> PoseEstimate:
        if not self._has_begun:
            self._begin(frame)
        view = self._viewer.view(frame)
        with self._worker.tracking(frame.time_s):
            self._mapper.tidy()
            self._mapper.aid.take(frame.imu)
            located = self._tracker.locate(view)
            moving = np.zeros(view.grey.shape, bool)
            if self._masker:
                moving = self._viewer.to_view(self._masker.judge(frame, view, self._viewer, located))
            view.static = ~moving if self._fixed.free is None else self._fixed.free & ~moving
            kept = self._tracker.keep(view, located, float(moving[::8, ::8].mean()))
            result = self._reporter.live(kept)
            if self._masker:
                result = replace(result, culled=self._masker.keep(frame, kept, result.landmarks_xy))
            self._reporter.complete(result)
        return result

    def finish(self) -> CameraPath:
        if not self._has_begun or not self._reporter.count:
            raise TiepointError("there is no path before the first frame")
        with self._worker.tracking(self._mapper.frames.frames[-1].time_s):
            self._worker.drain()
            self._mapper.finish()
            if self._scale.road:
                self._scale.road.finish()
            return self._reporter.final(self._surfaces)

    def _begin(self, frame: Frame) -> None:
        settings, saved, camera = self._settings, self._saved, self._camera
        self._viewer = viewer = Viewer(camera, frame, settings.mapping, saved.camera if saved else None)
        sensor = viewer.sensor
        has_range = frame.depth_m is not None or sensor.is_pair
        if saved and saved.scale == ARBITRARY and has_range:
            raise TiepointError("the saved map has an arbitrary scale, so only one camera can be found in it")
        world = restore(saved, sensor, self._worker) if saved else Map(self._worker)
        if saved and saved.scale != ARBITRARY:
            world.metric_legs.add(0)
        frames = FramePoses(world, sensor, self._history)
        aid = Unaided(world, sensor, frames)
        if camera and camera.imu:
            aid = Inertia(world, sensor, frames, ImuSamples(camera.imu, viewer.view_from_left, self._history))
        cell_count = settings.keypoints if frame.depth_m is None else settings.mapping.cells
        self._mapper = Mapper(
            world, sensor, frames, aid, cell_count, viewer.view_from_left.T, not camera, self._learn_from
        )
        sensor.has_range = bool(saved) and has_range
        self._tracker = FrontEnd(self._mapper, settings.keyframe_parallax_deg, maps=not self._localises)
        road = RoadScale(world, sensor, self._height_m, settings.ground_keyframes)
        self._scale = Scale(
            world, sensor, saved.scale if saved else None, None if saved and not self._height_m else road
        )
        self._surfaces = Surfaces(saved.arrays if saved else None)
        self._reporter = Reporter(self._mapper, self._tracker, viewer, self._scale)
        self._has_begun = True

    def _learn_from(self, keyframe: Keyframe, view: View) -> None:
        with self._worker.released():
            self._fixed.add(keyframe, view.grey)
        self._surfaces.add(keyframe, view, self._viewer.sensor.camera)
        if self._scale.road:
            self._scale.road.add(keyframe, view.grey)
