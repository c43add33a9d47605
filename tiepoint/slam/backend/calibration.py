"""Estimate what the calibration leaves out: the shutter's readout time, and perhaps the whole lens."""

from collections.abc import Callable, Sequence
from dataclasses import replace

import numpy as np

from tiepoint.core.camera import Camera
from tiepoint.core.pixels import Size
from tiepoint.slam.backend.adjust import LensFit, LensPrior
from tiepoint.slam.backend.reprojection import CENTRE, DISPARITY, FOCAL, RADIAL, READOUT
from tiepoint.slam.inertial.aid import Unaided
from tiepoint.slam.map import Keyframe, Map, Observations
from tiepoint.slam.sensor import Sensor
from tiepoint.slam.trajectory import FramePoses

USUAL_FOCAL = 0.7  # Of the image's longer side.
# How far real cameras stray from what is assumed.
READOUT_SPREAD_S = 0.01
FOCAL_SPREAD = 0.1
CENTRE_SPREAD = 0.002  # Of the focal length.
RADIAL_SPREADS = (0.05, 0.02)
DISPARITY_SPREAD_PX = 0.5
# How far a good calibration strays from the lens.
GIVEN_FOCAL_SPREAD = 0.005
GIVEN_RADIAL_SPREADS = (0.005, 0.002)
LONGEST_READOUT_S = 0.1
# Of the cost. Few shutters run upwards, so one that explains less than this stands in for some other flaw.
LEAST_UPWARD_SHARE = 0.1
HARMLESS_READOUT_S = 0.001
MOST_FOCAL_SIGMA = 0.02
FIRST_AT = 4  # Keyframes. Each later estimate comes when there are half as many again.
MOST_KEYFRAMES = 60
ITERATIONS = 6


def guess_camera(size: Size) -> Camera:
    focal = USUAL_FOCAL * max(size)
    cx, cy = ((side - 1) / 2 for side in size)
    return Camera(fx=focal, fy=focal, cx=cx, cy=cy, distortion=(0, 0, 0, 0), size=size)


def corrected(camera: Camera, change: np.ndarray) -> Camera:
    """The camera, with the focal length and the distortion that were found in its undistorted pixels."""
    gain = np.exp(change[FOCAL])
    left_over = camera.changed(fx=camera.fx * gain, fy=camera.fy * gain, distortion=(*change[RADIAL], 0, 0))
    xy = np.mgrid[0:2:15j, 0:2:15j].reshape(2, -1).T * [camera.cx, camera.cy]
    rays = left_over.bearings(camera.undistort(xy))
    start = np.pad(camera.distortion, (0, max(5 - len(camera.distortion), 0)))

    def misses_px(coefficients: np.ndarray) -> np.ndarray:
        return (left_over.changed(distortion=tuple(coefficients)).project(rays) - xy).ravel()

    # Pixels are linear in k1, k2 and k3, so one Gauss-Newton step fits them.
    steps = 1e-4 * np.eye(len(start))[[0, 1, 4]]
    slopes = np.transpose([misses_px(start + step) - misses_px(start) for step in steps])
    is_seen = np.abs(misses_px(start)) < camera.cx
    shares = np.linalg.lstsq(slopes[is_seen], -misses_px(start)[is_seen], rcond=None)[0]
    return left_over.changed(distortion=tuple(start + shares @ steps))


class LensEstimator:
    """A readout time that the camera states is kept. `focal_sigma` is relative, and 0 for a given lens."""

    def __init__(self, world: Map, sensor: Sensor, frames: FramePoses, aid: Unaided, fits_lens: bool) -> None:
        self.focal_sigma = FOCAL_SPREAD * fits_lens
        self.zoomed_s: float | None = None
        self._world = world
        self._sensor = sensor
        self._frames = frames
        self._aid = aid
        self._fits_lens = fits_lens
        self._start = sensor.camera
        self._first = len(world.keyframes)
        self._due_at = FIRST_AT
        self._values = np.zeros(6)
        refines = sensor.settings.refines_lens or fits_lens
        self._spreads = np.zeros(6)
        self._spreads[READOUT] = READOUT_SPREAD_S if refines and sensor.camera.readout_s is None else 0
        if fits_lens:
            self._spreads[FOCAL] = FOCAL_SPREAD
            self._spreads[RADIAL] = RADIAL_SPREADS
            self._spreads[CENTRE] = CENTRE_SPREAD * sensor.camera.fx
        elif sensor.is_pair and refines:
            self._spreads[DISPARITY] = DISPARITY_SPREAD_PX

    @property
    def knows_lens(self) -> bool:
        return self.focal_sigma <= MOST_FOCAL_SIGMA

    def abandon(self, time_s: float) -> None:
        """The lens has zoomed, so no one lens fits all the keyframes."""
        self.zoomed_s = time_s if self.zoomed_s is None else self.zoomed_s
        self._spreads[:] = 0

    def update(self) -> None:
        """Call after each keyframe."""
        own = self._world.keyframes[self._first :]
        if self._spreads.any() and self._due_at <= len(own) <= MOST_KEYFRAMES:
            self._due_at = len(own) * 3 // 2
            self._adjust(own, self._world.keyframes[: self._first], ITERATIONS)

    def finish(self, iterations: int) -> None:
        """Adjust the whole map. One camera's scale drifts with its lens's least error, so that is refined."""
        sensor = self._sensor
        is_settled = self._fits_lens or self._first or sensor.has_range or sensor.camera.fisheye
        if sensor.settings.refines_lens and not is_settled and self.zoomed_s is None:
            self._spreads[FOCAL] = GIVEN_FOCAL_SPREAD
            self._spreads[RADIAL] = GIVEN_RADIAL_SPREADS
        self._adjust(list(self._world.keyframes), [], iterations)

    def _adjust(self, free: Sequence[Keyframe], held: Sequence[Keyframe], iterations: int) -> None:
        """A bundle adjustment in which the unknown part of the calibration moves too.

        An unknown that the footage does not bear out is put back to 0, and the rest are fitted again.
        """
        self._frames.refine()
        spreads = self._spreads
        for _ in range(2):
            prior = LensPrior(spreads, self._values, self._fits_lens) if spreads.any() else None
            fit = self._aid.adjust(free, held, iterations, prior)
            if fit is None or prior is None:
                return
            values = self._values + fit.change
            is_doubtful = self._doubtful(values, fit) & (spreads > 0)
            self._take(values * ~is_doubtful)
            self.focal_sigma = fit.sigmas[FOCAL] * self._fits_lens
            if (np.abs(values * is_doubtful) < HARMLESS_READOUT_S).all():
                return
            spreads = spreads * ~is_doubtful

    def _doubtful(self, values: np.ndarray, fit: LensFit) -> np.ndarray:
        is_doubtful = np.zeros(6, bool)
        share = (values[READOUT] / fit.sigmas[READOUT]) ** 2 / (fit.chi_squared + 1e-9)
        is_doubtful[READOUT] = values[READOUT] < 0 and share < LEAST_UPWARD_SHARE
        if self._sensor.is_pair:  # Matching along rows has small biases of its own.
            is_doubtful[DISPARITY] = abs(values[DISPARITY]) < self._sensor.settings.disparity_noise
        return is_doubtful

    def _take(self, values: np.ndarray) -> None:
        """Give the sensor the new values, and correct what it has measured."""
        sensor = self._sensor
        start = self._start
        values[READOUT] = values[READOUT].clip(-LONGEST_READOUT_S, LONGEST_READOUT_S)
        change = values - self._values
        self._values = values
        sensor.readout_s = (start.readout_s or 0) + float(values[READOUT])
        if self._fits_lens:
            focal = start.fx * np.exp(values[FOCAL])
            cx, cy = values[CENTRE] + [start.cx, start.cy]
            sensor.camera = start.changed(
                fx=focal, fy=focal, cx=cx, cy=cy, distortion=(*values[RADIAL], 0, 0)
            )
            self._remeasure(lambda seen: sensor.measure(seen.xy, seen.measured[:, 2]))
        elif change[RADIAL].any():
            sensor.camera = corrected(sensor.camera, change)
            self._remeasure(lambda seen: sensor.measure(seen.xy))
        elif change[DISPARITY]:
            sensor.disparity_offset_px = float(values[DISPARITY])
            self._remeasure(lambda seen: seen.measured + np.array([0, 0, change[DISPARITY]], np.float32))

    def _remeasure(self, measure: Callable[[Observations], np.ndarray]) -> None:
        for keyframe in self._world.keyframes[self._first :]:
            keyframe.observations = replace(keyframe.observations, measured=measure(keyframe.observations))
        for frame in self._frames.frames:
            if frame.observations:
                frame.observations = replace(frame.observations, measured=measure(frame.observations))
