"""Robust bundle adjustment, by GTSAM."""

from collections.abc import Sequence

import gtsam
import numpy as np
from gtsam import noiseModel
from gtsam.symbol_shorthand import L, X

from tiepoint.geometry.poses import transform
from tiepoint.mapping.map import Keyframe, Map
from tiepoint.mapping.sensor import ROBUST_SIGMAS, Sensor

# GTSAM's stereo measurement, (left x, right x, y), from ours.
_AS_STEREO = np.array([[1.0, 0, 0], [1, 0, -1], [0, 1, 0]])


def adjust(
    world: Map, free: Sequence[Keyframe], held: Sequence[Keyframe], sensor: Sensor, iterations: int
) -> None:
    """Move the `free` keyframes and their landmarks. `held` ones that see those landmarks stay put."""
    keyframes = [*held, *free]
    sightings = [keyframe.sightings for keyframe in keyframes]
    counts = np.bincount(np.concatenate([seen.ids for seen in sightings]), minlength=len(world.points))
    moved = np.unique(np.concatenate([seen.ids for seen in sightings[len(held) :]]))
    moved = moved[counts[moved] > 1]
    if not len(moved):
        return

    graph, start, factors = gtsam.NonlinearFactorGraph(), gtsam.Values(), _Factors(sensor)
    for landmark in moved.tolist():
        start.insertPoint3(L(landmark), world.points[landmark])
    for number, (keyframe, seen) in enumerate(zip(keyframes, sightings, strict=True)):
        pose = gtsam.Pose3(keyframe.world_from_camera)
        start.insert(X(number), pose)
        # A free keyframe's loose prior only keeps the problem solvable when it shares few landmarks.
        sigma = 1e-6 if number < len(held) or keyframe.is_anchor else 0.1
        graph.add(gtsam.PriorFactorPose3(X(number), pose, noiseModel.Isotropic.Sigma(6, sigma)))
        seen = seen[np.isin(seen.ids, moved)]
        for landmark, measured in zip(seen.ids.tolist(), seen.measured, strict=True):
            graph.add(factors.make(measured, X(number), L(landmark)))
    options = gtsam.LevenbergMarquardtParams()
    options.setMaxIterations(iterations)
    options.setRelativeErrorTol(1e-3)
    result = gtsam.LevenbergMarquardtOptimizer(graph, start, options).optimize()

    for number, keyframe in list(enumerate(keyframes))[len(held) :]:
        pose = result.atPose3(X(number)).matrix()
        alone = sightings[number].ids[counts[sightings[number].ids] == 1]
        world.points[alone] = transform(pose @ np.linalg.inv(keyframe.world_from_camera), world.points[alone])
        keyframe.world_from_camera = pose
    world.points[moved] = [result.atPoint3(L(landmark)) for landmark in moved.tolist()]


class _Factors:
    """A stereo factor for a measurement with a disparity, and a projection factor for one without."""

    def __init__(self, sensor: Sensor) -> None:
        camera, loss = sensor.camera, noiseModel.mEstimator.Cauchy.Create(ROBUST_SIGMAS)
        self._pinhole = gtsam.Cal3_S2(camera.fx, camera.fy, 0, camera.cx, camera.cy)
        self._pair = gtsam.Cal3_S2Stereo(camera.fx, camera.fy, 0, camera.cx, camera.cy, sensor.baseline_m)
        covariance = _AS_STEREO @ np.diag(sensor.sigmas**2) @ _AS_STEREO.T
        self._pair_noise = noiseModel.Robust.Create(loss, noiseModel.Gaussian.Covariance(covariance))
        self._pixel_noise = noiseModel.Robust.Create(loss, noiseModel.Diagonal.Sigmas(sensor.sigmas[:2]))

    def make(self, measured: np.ndarray, pose: int, landmark: int) -> gtsam.NonlinearFactor:
        x, y, disparity = measured.tolist()
        if np.isnan(disparity):
            return gtsam.GenericProjectionFactorCal3_S2(
                measured[:2], self._pixel_noise, pose, landmark, self._pinhole
            )
        return gtsam.GenericStereoFactor3D(
            gtsam.StereoPoint2(x, x - disparity, y), self._pair_noise, pose, landmark, self._pair
        )
