"""Turn a camera's raw frames into the views that are tracked, and results back into the raw image."""

import numpy as np

from tiepoint.core.camera import Camera
from tiepoint.core.errors import TiepointError
from tiepoint.core.frame import Frame
from tiepoint.core.keypoints import to_grey
from tiepoint.core.poses import rigid
from tiepoint.core.rectification import Rectifier
from tiepoint.features.pair_check import PairCheck
from tiepoint.slam.calibration import guess_camera
from tiepoint.slam.fixed import has_dots, without_dots
from tiepoint.slam.sensor import Sensor
from tiepoint.slam.settings import MappingSettings
from tiepoint.slam.view import View

DOTS_CHECKED_EVERY = 30  # Frames. A projector may be switched on late.


class Viewer:
    """A pair is rectified, and a projector's dots are taken out. The first frame decides on the sensor."""

    def __init__(self, camera: Camera | None, first: Frame, settings: MappingSettings) -> None:
        is_pair = len(first.images) > 1 and first.depth_m is None
        if is_pair and camera is None:
            raise TiepointError("the pair's intrinsics are unknown; add a camera.yaml or give --camera")
        self._given = camera and camera.fitted(first.size, "the footage")
        self.pair = Rectifier(self._given, first.size, "the footage") if is_pair and self._given else None
        self.view_from_left = np.eye(4)
        if self.pair and self._given:
            rectified = self.pair.camera.changed(readout_s=self._given.readout_s)
            self.sensor = Sensor(rectified, settings, self.pair.baseline_m)
            self.view_from_left = rigid(self.pair.left_from_rectified.T, np.zeros(3))
        else:
            self.sensor = Sensor(self._given or guess_camera(first.size), settings)
        self._check = PairCheck()
        self._has_dots = False
        self._count = 0

    @property
    def calibration(self) -> Camera:
        """The raw images', with what has been estimated of it."""
        return (self._given or self.sensor.camera).changed(readout_s=max(self.sensor.readout_s, 0))

    def view(self, frame: Frame) -> View:
        if self.pair is None:
            view = View(frame.time_s, frame.image, frame.depth_m)
        elif len(frame.images) < 2:
            raise TiepointError(f"the frame at {frame.time_s:.3f} s lacks the right camera's image")
        else:
            right = self.pair.rectify(to_grey(frame.views[1]), 1)
            view = View(frame.time_s, self.pair.rectify(frame.image, 0), None, right, self.pair.offset_px)
            self._check.step(view.left, right)
        if view.has_range and not self._has_dots and self._count % DOTS_CHECKED_EVERY == 0:
            self._has_dots = has_dots(view.grey)
        if self._has_dots:
            view.grey = without_dots(view.grey)
        self._count += 1
        return view

    def to_view(self, mask: np.ndarray) -> np.ndarray:
        """A mask of the raw image, in the view."""
        return self.pair.rectify(mask.view(np.uint8), 0).view(bool) if self.pair else mask

    def to_raw(self, xy: np.ndarray) -> np.ndarray:
        return self.pair.to_raw(xy, 0) if self.pair else xy

    def from_raw(self, xy: np.ndarray) -> np.ndarray:
        return self.pair.from_raw(xy, 0) if self.pair else xy
