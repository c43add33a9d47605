"""Robust bundle adjustment, by GTSAM."""

from collections.abc import Sequence

import gtsam
import numpy as np
from gtsam import noiseModel
from gtsam.symbol_shorthand import X

from tiepoint.core.poses import transform
from tiepoint.slam.map import Keyframe, Map, Observations
from tiepoint.slam.sensor import ROBUST_SIGMAS, Sensor

# GTSAM's stereo measurement, (left x, right x, y), from ours.
_AS_STEREO = np.array([[1.0, 0, 0], [1, 0, -1], [0, 1, 0]])


def adjust(
    world: Map, free: Sequence[Keyframe], held: Sequence[Keyframe], sensor: Sensor, iterations: int
) -> None:
    """Move the `free` keyframes and their landmarks. `held` ones that see those landmarks stay put."""
    keyframes = [*held, *free]
    observations = [k.observations[np.isfinite(world.points[k.observations.ids, 0])] for k in keyframes]
    ids, counts = np.unique(np.concatenate([seen.ids for seen in observations]), return_counts=True)
    moved = np.intersect1d(np.concatenate([seen.ids for seen in observations[len(held) :]]), ids[counts > 1])
    if not len(moved):
        return
    graph, start, factors = gtsam.NonlinearFactorGraph(), gtsam.Values(), _Factors(sensor)
    for landmark, point in zip(moved.tolist(), world.points[moved], strict=True):
        start.insertPoint3(landmark, point)
    for number, (keyframe, seen) in enumerate(zip(keyframes, observations, strict=True)):
        pose = gtsam.Pose3(keyframe.world_from_camera)
        start.insert(X(number), pose)
        # A free keyframe's loose prior only keeps the problem solvable when it shares few landmarks.
        sigma = 1e-6 if number < len(held) or keyframe.is_anchor else 0.1
        graph.add(gtsam.PriorFactorPose3(X(number), pose, noiseModel.Isotropic.Sigma(6, sigma)))
        factors.add(graph, X(number), seen[np.isin(seen.ids, moved)])
    options = gtsam.LevenbergMarquardtParams()
    options.setMaxIterations(iterations)
    options.setRelativeErrorTol(1e-3)
    result = gtsam.LevenbergMarquardtOptimizer(graph, start, options).optimize()
    for number, keyframe in list(enumerate(keyframes))[len(held) :]:
        pose = result.atPose3(X(number)).matrix()
        alone = np.setdiff1d(observations[number].ids, moved)
        world.points[alone] = transform(pose @ np.linalg.inv(keyframe.world_from_camera), world.points[alone])
        keyframe.world_from_camera = pose
    world.points[moved] = gtsam.utilities.extractPoint3(result)  # In the order of their keys.


class _Factors:
    """A stereo factor for a measurement with a disparity, and a projection factor for one without."""

    def __init__(self, sensor: Sensor) -> None:
        camera, loss = sensor.camera, noiseModel.mEstimator.Cauchy.Create(ROBUST_SIGMAS)
        self._pinhole = gtsam.Cal3_S2(camera.fx, camera.fy, 0, camera.cx, camera.cy)
        self._pair = gtsam.Cal3_S2Stereo(camera.fx, camera.fy, 0, camera.cx, camera.cy, sensor.baseline_m)
        covariance = _AS_STEREO @ np.diag(sensor.sigmas**2) @ _AS_STEREO.T
        self._pair_noise = noiseModel.Robust.Create(loss, noiseModel.Gaussian.Covariance(covariance))
        self._pixel_noise = noiseModel.Robust.Create(loss, noiseModel.Diagonal.Sigmas(sensor.sigmas[:2]))

    def add(self, graph: gtsam.NonlinearFactorGraph, pose: int, seen: Observations) -> None:
        flat, deep = (seen[np.isnan(seen.measured[:, 2]) == is_flat] for is_flat in (True, False))
        if len(flat):
            pixels = np.asfortranarray(flat.measured[:, :2].T)
            gtsam.utilities.insertProjectionFactors(
                graph, pose, flat.ids, pixels, self._pixel_noise, self._pinhole
            )
        for landmark, (x, y, disparity) in zip(deep.ids.tolist(), deep.measured.tolist(), strict=True):
            point = gtsam.StereoPoint2(x, x - disparity, y)
            graph.add(gtsam.GenericStereoFactor3D(point, self._pair_noise, pose, landmark, self._pair))
