"""Turn a camera's raw frames into the views that are tracked, and results back into the raw image."""

import cv2
import numpy as np

from tiepoint.core.camera import Camera
from tiepoint.core.errors import TiepointError
from tiepoint.core.frame import Frame
from tiepoint.core.keypoints import to_grey
from tiepoint.core.pixels import Size
from tiepoint.core.poses import rigid
from tiepoint.features.pair_check import PairCheck
from tiepoint.geometry.rectification import Rectifier
from tiepoint.slam.backend.calibration import guess_camera
from tiepoint.slam.frontend.fixed import has_dots, without_dots
from tiepoint.slam.frontend.lens_check import shows_full_turn
from tiepoint.slam.frontend.view import View
from tiepoint.slam.saved import MOST_FOCAL_CHANGE
from tiepoint.slam.sensor import Sensor
from tiepoint.slam.settings import MappingSettings

DOTS_CHECKED_EVERY_S = 1.0  # A projector may be switched on late.
MOST_ENLARGEMENT = 2.0
LEAST_DEPTH_SHARE = 0.01


class Viewer:
    """Frames are resized, a pair is rectified, and a projector's dots are taken out.

    The first frame decides on the sensor. `map_camera` is a saved map's, whose patches the views must match.
    """

    def __init__(
        self, camera: Camera | None, first: Frame, settings: MappingSettings, map_camera: Camera | None = None
    ) -> None:
        is_pair = len(first.images) > 1 and first.depth_m is None
        if is_pair and camera is None:
            raise TiepointError("the pair's intrinsics are unknown; add a camera.yaml or give `camera`")
        if camera is None and (first.wraps or shows_full_turn(to_grey(first.image))):
            raise TiepointError(
                "the footage shows a full turn (360°, equirectangular), which no lens does; export a"
                " perspective view of it, or use one of its fisheyes with a calibration"
            )
        self._given = camera and camera.fitted(first.size, "the footage")
        self.raw_size = first.size
        # In a larger image, blur and noise spread a corner beyond the windows that track it.
        scale = 1 / np.ceil(np.sqrt(np.prod(first.size) / settings.most_pixels))
        if self._given and map_camera and abs(scale * self._given.fx / map_camera.fx - 1) > MOST_FOCAL_CHANGE:
            scale = min(map_camera.fx / self._given.fx, MOST_ENLARGEMENT)
        self.size: Size = round(first.size[0] * scale), round(first.size[1] * scale)
        self._scales = np.divide(self.size, first.size, dtype=np.float32)
        self._is_resized = self.size != first.size
        own = self._given.resized(first.size, self.size) if self._given and self._is_resized else self._given
        self.pair = Rectifier(own, self.size, "the footage") if is_pair and own else None
        self.view_from_left = np.eye(4)
        if self.pair and own:
            self.sensor = Sensor(
                self.pair.camera.changed(readout_s=own.readout_s), settings, self.pair.baseline_m
            )
            self.view_from_left = rigid(self.pair.left_from_rectified.T, np.zeros(3))
        else:
            self.sensor = Sensor(own or guess_camera(self.size), settings)
        self._check = PairCheck()
        self._has_dots = False
        self._dots_due_s = -np.inf

    @property
    def calibration(self) -> Camera:
        """The raw images', with what has been estimated of it."""
        own = self.sensor.camera.resized(self.size, self.raw_size) if self._is_resized else self.sensor.camera
        camera = self._given if self._given and self.pair else own
        return camera.changed(readout_s=self.sensor.readout_s if self.sensor.readout_s > 0 else None)

    @property
    def disparity_offset_px(self) -> float:
        """In the raw images."""
        return self.sensor.disparity_offset_px / float(self._scales[0])

    def view(self, frame: Frame) -> View:
        image = self._resized(frame.image, cv2.INTER_AREA)
        if self.pair is None:
            # A sensor that is warming up, or out of its range, sends depth images with nothing in them.
            has_depth = frame.depth_m is not None and (frame.depth_m[::8, ::8] > 0).mean() > LEAST_DEPTH_SHARE
            depth_m = self._resized(frame.depth_or_zeros()) if has_depth else None
            view = View(frame.time_s, image, depth_m)
        elif len(frame.images) < 2:
            raise TiepointError(f"the frame at {frame.time_s:.3f} s lacks the right camera's image")
        else:
            right = self.pair.rectify(self._resized(to_grey(frame.views[1]), cv2.INTER_AREA), 1)
            view = View(frame.time_s, self.pair.rectify(image, 0), None, right, self.pair.offset_px)
            self._check.step(view.left, right)
        if view.has_range and not self._has_dots and frame.time_s >= self._dots_due_s:
            self._dots_due_s = frame.time_s + DOTS_CHECKED_EVERY_S
            self._has_dots = has_dots(view.grey)
        if self._has_dots:
            view.grey = without_dots(view.grey)
        return view

    def to_view(self, mask: np.ndarray) -> np.ndarray:
        """A mask of the raw image, in the view."""
        resized = self._resized(mask.view(np.uint8))
        return (self.pair.rectify(resized, 0) if self.pair else resized).view(bool)

    def to_raw(self, xy: np.ndarray) -> np.ndarray:
        xy = self.pair.to_raw(xy, 0) if self.pair else xy
        return (xy + 0.5) / self._scales - 0.5 if self._is_resized else xy

    def from_raw(self, xy: np.ndarray) -> np.ndarray:
        xy = (xy + 0.5) * self._scales - 0.5 if self._is_resized else xy
        return self.pair.from_raw(xy, 0) if self.pair else xy

    def _resized(self, image: np.ndarray, interpolation: int = cv2.INTER_NEAREST_EXACT) -> np.ndarray:
        return cv2.resize(image, self.size, interpolation=interpolation) if self._is_resized else image
