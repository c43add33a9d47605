"""The default method of `Slam`: a front end for the sensor, and the masker between its two halves."""

from typing import Any

import numpy as np

from tiepoint.core.camera import Camera
from tiepoint.core.errors import TiepointError
from tiepoint.core.frame import Frame
from tiepoint.core.keypoints import to_grey
from tiepoint.core.poses import rigid, transform
from tiepoint.core.rectification import Rectifier
from tiepoint.features.pair_check import PairCheck
from tiepoint.slam.history import refine_path
from tiepoint.slam.map import Keyframe
from tiepoint.slam.masks import Masks
from tiepoint.slam.odometer import Odometer
from tiepoint.slam.odometry_settings import OdometrySettings
from tiepoint.slam.results import ARBITRARY, LOST, TRACKED, CameraPath, PoseEstimate, TrackingResult
from tiepoint.slam.sensor import DEPTH_BASELINE_M, Sensor
from tiepoint.slam.surfaces import merge_surfaces, sample_surfaces
from tiepoint.slam.tracker import MapTracker
from tiepoint.slam.view import View


class KeyframeSlam:
    def __init__(
        self,
        camera: Camera | None,
        settings: OdometrySettings,
        device: str,
        masker: Masks | None = None,
        camera_height: float | None = None,
    ) -> None:
        if camera is None:
            raise TiepointError("the intrinsics are unknown; add a camera.yaml or give --camera")
        if camera_height is not None and not 0 < camera_height < 20:
            raise TiepointError(f"camera height {camera_height:g}: give it in metres, above 0 and under 20")
        self.about: dict[str, Any] = {"settings": settings.model_dump()}
        self._camera = camera
        self._settings = settings
        self._masker = masker
        self._height_m = camera_height
        self._front: MapTracker | Odometer | None = None
        self._pair: Rectifier | None = None
        self._pair_check = PairCheck()
        self._left_from_own = np.eye(4)
        self._times_s: list[float] = []
        self._inliers: list[int] = []
        self._path: list[TrackingResult] = []
        self._surfaces: dict[Keyframe, tuple[np.ndarray, np.ndarray]] = {}

    def step(self, frame: Frame) -> PoseEstimate:
        front = self._front = self._front or self._start(frame)
        self._times_s.append(frame.time_s)
        if isinstance(front, MapTracker):
            return self._step_with_depth(front, frame)
        greys = [to_grey(image) for image in frame.views[: 2 if self._pair else 1]]
        if self._pair:
            greys = [self._pair.rectify(grey, view) for view, grey in enumerate(greys)]
            self._pair_check.step(*greys)
        pose, is_measured = front.step(frame.time_s, *greys)
        self._inliers.append(len(front.tracks) * is_measured)
        pose = self._left_from_own @ pose @ self._left_from_own.T
        return PoseEstimate(pose, TRACKED if is_measured else LOST, bool(self._pair) or front.is_metric)

    def finish(self) -> CameraPath:
        times_s = np.array(self._times_s)
        inliers = np.array(self._inliers)
        states = np.where(inliers > 0, TRACKED, LOST).astype(object)
        common = times_s, states, inliers, 0 * inliers
        if isinstance(self._front, MapTracker):
            poses = refine_path(self._front, times_s, self._path)
            placed = [(transform(k.world_from_camera, p), c) for k, (p, c) in self._surfaces.items()]
            return CameraPath(poses, *common, "metres", "depth", self._camera, *merge_surfaces(placed))
        assert self._front
        poses = self._left_from_own @ self._front.finish() @ self._left_from_own.T
        if self._pair:
            return CameraPath(poses, *common, "metres", "stereo", self._camera)
        scale = (
            f"metres, from a camera height of {self._height_m:g} m" if self._front.is_metric else ARBITRARY
        )
        return CameraPath(poses, *common, scale, "one camera", self._camera)

    def _start(self, frame: Frame) -> MapTracker | Odometer:
        self._camera = self._camera.fitted(frame.size, "the footage")
        if frame.depth_m is not None or self._masker:
            return MapTracker(Sensor(self._camera, DEPTH_BASELINE_M, self._settings.mapping))
        if len(frame.images) == 1:
            return Odometer(self._camera, self._settings, height_m=self._height_m)
        pair = self._pair = Rectifier(self._camera, frame.size, "the footage")
        self._left_from_own = rigid(pair.left_from_rectified, np.zeros(3))
        return Odometer(pair.camera, self._settings, baseline_m=pair.baseline_m, offset_px=pair.offset_px)

    def _step_with_depth(self, front: MapTracker, frame: Frame) -> PoseEstimate:
        view = View(frame.time_s, frame.image, frame.depth_or_zeros())
        located = front.locate(view)
        static = np.ones(view.grey.shape, bool)
        if self._masker:
            static = ~self._masker.judge(frame, view, self._camera, located)
        kept = front.keep(view, located, static)
        self._path.append(kept)
        self._inliers.append(len(kept.observations))
        if kept.keyframe:
            self._surfaces[kept.keyframe] = sample_surfaces(view, self._camera, static)
        xy = kept.observations.xy
        culled = self._masker.keep(frame, kept, xy) if self._masker else None
        return PoseEstimate(
            kept.world_from_camera, TRACKED if kept.is_measured else LOST, True, 0, xy, culled
        )
