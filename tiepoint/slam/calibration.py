"""Estimate what the calibration leaves out: the shutter's readout time, and perhaps the whole lens."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from tiepoint.core.camera import Camera
from tiepoint.core.homography import Size
from tiepoint.slam.adjust import LensPrior, adjust
from tiepoint.slam.map import Keyframe, Map, Observations
from tiepoint.slam.sensor import Sensor
from tiepoint.slam.trajectory import FramePoses

USUAL_FOCAL = 0.7  # Of the image's longer side.
# How far real cameras stray from the guess: readout time, focal length, k1, k2, and the centre in focals.
SPREADS = np.array([0.01, 0.1, 0.05, 0.02, 0.002, 0.002])
LONGEST_READOUT_S = 0.1
FIRST_AT = 4  # Keyframes. Each later estimate comes when there are half as many again.
MOST_KEYFRAMES = 60
ITERATIONS = 6


def guess_camera(size: Size) -> Camera:
    focal = USUAL_FOCAL * max(size)
    return Camera(
        fx=focal, fy=focal, cx=(size[0] - 1) / 2, cy=(size[1] - 1) / 2, distortion=(0, 0, 0, 0), size=size
    )


class Calibrator:
    """A readout time that the camera states is kept. `focal_sigma` is relative, and 0 for a given lens."""

    def __init__(self, world: Map, sensor: Sensor, frames: FramePoses, fits_lens: bool) -> None:
        self._world = world
        self._sensor = sensor
        self._frames = frames
        self._start = sensor.camera
        unknown = [not sensor.camera.readout_s, *[fits_lens] * 5]
        self._spreads = SPREADS * unknown * [1, 1, 1, 1, sensor.camera.fx, sensor.camera.fx]
        self._first = len(world.keyframes)
        self._due_at = FIRST_AT
        self.focal_sigma = self._spreads[1]

    def update(self) -> None:
        """Call after each keyframe."""
        own = self._world.keyframes[self._first :]
        if self._spreads.any() and self._due_at <= len(own) <= MOST_KEYFRAMES:
            self._due_at = len(own) * 3 // 2
            self.adjust(own, self._world.keyframes[: self._first], ITERATIONS)

    def adjust(self, free: Sequence[Keyframe], held: Sequence[Keyframe], iterations: int) -> None:
        """A bundle adjustment in which the unknown part of the calibration moves too."""
        self._frames.refine()
        camera, start = self._sensor.camera, self._start
        k1, k2 = camera.distortion[:2] if self._spreads[1] else (0, 0)
        focal = np.log(camera.fx / start.fx)
        offsets = np.array([self._sensor.readout_s, focal, k1, k2, camera.cx - start.cx, camera.cy - start.cy])
        prior = LensPrior(self._spreads, offsets) if self._spreads.any() else None
        fit = adjust(self._world, free, held, self._sensor, iterations, prior)
        if fit is None:
            return
        readout_s, focal, k1, k2, cx, cy = (offsets + fit.change).tolist()
        self._sensor.readout_s = min(max(readout_s, -LONGEST_READOUT_S), LONGEST_READOUT_S)
        if self._spreads[1]:
            self.focal_sigma = fit.sigmas[1]
            focal = start.fx * float(np.exp(focal))
            self._sensor.camera = self._sensor.camera.changed(
                fx=focal, fy=focal, cx=start.cx + cx, cy=start.cy + cy, distortion=(k1, k2, 0, 0)
            )
            for keyframe in self._world.keyframes[self._first :]:
                keyframe.observations = self._undistorted(keyframe.observations)
            for frame in self._frames.frames:
                frame.observations = frame.observations and self._undistorted(frame.observations)

    def _undistorted(self, seen: Observations) -> Observations:
        return replace(seen, measured=self._sensor.measure(seen.xy, seen.measured[:, 2]))
