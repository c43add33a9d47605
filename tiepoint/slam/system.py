"""The default method of `Slam`: one tracker and one map, for one camera, two, or depth."""

from dataclasses import replace
from typing import Any

import numpy as np

from tiepoint.core.camera import Camera
from tiepoint.core.errors import TiepointError
from tiepoint.core.frame import Frame
from tiepoint.core.poses import transform
from tiepoint.slam.backend.mapper import Mapper
from tiepoint.slam.backend.road import RoadScale
from tiepoint.slam.frontend.fixed import FixedParts
from tiepoint.slam.frontend.tracker import FrontEnd
from tiepoint.slam.frontend.view import View
from tiepoint.slam.frontend.viewer import Viewer
from tiepoint.slam.map import Keyframe, Map
from tiepoint.slam.masks import Masks
from tiepoint.slam.odometry_settings import OdometrySettings
from tiepoint.slam.results import ARBITRARY, DETACHED, LOST, TRACKED, CameraPath, PoseEstimate, TrackingResult
from tiepoint.slam.saved import SavedMap, restore, save
from tiepoint.slam.surfaces import Cloud, merge_surfaces, sample_surfaces
from tiepoint.slam.trajectory import FramePose

MOST_FOCAL_SIGMA = 0.02


class KeyframeSlam:
    def __init__(
        self,
        settings: OdometrySettings,
        camera: Camera | None,
        masker: Masks | None = None,
        camera_height: float | None = None,
        map: SavedMap | None = None,
    ) -> None:
        if camera_height is not None and not 0 < camera_height < 20:
            raise TiepointError(f"camera height {camera_height:g}: give it in metres, above 0 and under 20")
        if map and not camera:
            raise TiepointError("to be found in a saved map, a camera needs its calibration: give `camera`")
        self.about: dict[str, Any] = {"settings": settings.model_dump()}
        self._camera = camera
        self._settings = settings
        self._masker = masker
        self._height_m = camera_height
        self._saved = map
        self._saved_scale = map.scale if map else None
        self._fixed = FixedParts()
        self._surfaces: dict[Keyframe, Cloud] = {}
        self._has_begun = False

    def step(self, frame: Frame) -> PoseEstimate:
        if not self._has_begun:
            self._begin(frame)
        view = self._viewer.view(frame)
        located = self._tracker.locate(view)
        static = np.ones(view.grey.shape, bool) if self._fixed.free is None else self._fixed.free
        if self._masker:
            static = static & ~self._viewer.to_view(self._masker.judge(frame, view, self._viewer, located))
        kept = self._tracker.keep(view, located, static)
        if kept.keyframe:
            self._learn_from(kept.keyframe, view, static)
        result = self._live_result(kept)
        return (
            replace(result, culled=self._masker.keep(frame, kept, result.landmarks_xy))
            if self._masker
            else result
        )

    def finish(self) -> CameraPath:
        self._mapper.finish()
        if self._mapper.calibrator.focal_sigma > MOST_FOCAL_SIGMA:
            raise TiepointError(
                "the intrinsics are unknown, and this motion does not tell them; add a camera.yaml or give"
                " `camera`, or film a camera that both turns and travels"
            )
        if self._road and not self._viewer.sensor.has_range:
            self._road.finish()
        frames = self._mapper.frames.frames
        points, colours = self._points()
        return CameraPath(
            world_from_camera=self._mapper.frames.poses() @ self._viewer.view_from_left,
            times_s=np.array([frame.time_s for frame in frames]),
            states=np.array([_state(frame) for frame in frames], object),
            inliers=np.array([frame.inliers for frame in frames]),
            maps=np.array([max(frame.keyframe.map, 0) for frame in frames]),
            scale=self._scale(),
            sensor="stereo"
            if self._viewer.pair
            else "depth"
            if self._viewer.sensor.has_range
            else "one camera",
            camera=self._viewer.calibration,
            points=points,
            colours=colours,
            map=save(self._world, self._viewer.sensor, self._scale()),
            loops=len(self._world.loops),
            disparity_offset_px=self._viewer.disparity_offset_px,
        )

    def _begin(self, frame: Frame) -> None:
        settings = self._settings
        self._viewer = viewer = Viewer(
            self._camera, frame, settings.mapping, self._saved.camera if self._saved else None
        )
        has_depth = frame.depth_m is not None
        if self._saved_scale == ARBITRARY and (has_depth or viewer.pair):
            raise TiepointError("the saved map has an arbitrary scale, so only one camera can be found in it")
        self._world = restore(self._saved, viewer.sensor) if self._saved else Map()
        cell_count = settings.mapping.cells if has_depth else settings.keypoints
        self._mapper = Mapper(
            self._world, viewer.sensor, cell_count, viewer.view_from_left.T, not self._camera
        )
        self._viewer.sensor.has_range = bool(self._saved and (has_depth or viewer.pair))
        self._tracker = FrontEnd(
            self._mapper, settings.keyframe_parallax_deg, waits=has_depth and bool(self._masker)
        )
        needs_road = not (has_depth or viewer.pair or self._saved_scale)
        self._road = (
            RoadScale(self._world, viewer.sensor, self._height_m, settings.ground_keyframes)
            if needs_road
            else None
        )
        self._has_begun = True

    def _learn_from(self, keyframe: Keyframe, view: View, static: np.ndarray) -> None:
        self._fixed.add(keyframe, view.grey)
        if view.depth_m is not None:
            self._road = None
            self._surfaces[keyframe] = sample_surfaces(view, self._viewer.sensor.camera, static)
        if self._road:
            self._road.add(keyframe, view.grey)

    def _live_result(self, kept: TrackingResult) -> PoseEstimate:
        own = self._mapper.frames.frames[-1]
        pose = kept.world_from_camera @ self._viewer.view_from_left
        points = self._world.points[kept.observations.ids]
        if self._road:
            pose[:3, 3] = self._road.live(pose[:3, 3], own.keyframe)
            points = self._road.live(points, own.keyframe)
        is_metric = self._scale(own.keyframe.map) != ARBITRARY
        xy = self._viewer.to_raw(kept.observations.xy)
        state = DETACHED if own.inliers and self._tracker.is_on_trial else _state(own)
        return PoseEstimate(pose, state, is_metric, max(own.keyframe.map, 0), xy, points)

    def _scale(self, map_number: int = 0) -> str:
        if self._viewer.sensor.has_range or self._viewer.pair:
            return "metres"
        if self._road and self._road.is_metric:
            return f"metres, from a camera height of {self._height_m:g} m"
        return self._saved_scale if self._saved_scale and not map_number else ARBITRARY

    def _points(self) -> Cloud:
        """The first map's surfaces where there is depth, or else its landmarks."""
        if self._surfaces:
            own = ((k.world_from_camera, cloud) for k, cloud in self._surfaces.items() if not k.map)
            return merge_surfaces((transform(pose, points), colours) for pose, (points, colours) in own)
        ids = self._world.well_placed()
        return self._world.points[ids], self._world.colours[ids]


def _state(frame: FramePose) -> str:
    return LOST if not frame.inliers else DETACHED if frame.keyframe.map else TRACKED
