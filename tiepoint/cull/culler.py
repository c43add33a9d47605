"""Cull one frame's keypoints and track the camera on the rest."""

from dataclasses import dataclass

import numpy as np

from tiepoint.cull.odometry import KeyframeOdometry
from tiepoint.cull.rules import METHODS
from tiepoint.cull.settings import CullSettings
from tiepoint.detectors.base import Detections
from tiepoint.features.base import Keypoints
from tiepoint.geometry.camera import Camera
from tiepoint.geometry.pixels import sample
from tiepoint.settings import check_name


@dataclass(frozen=True)
class Culled:
    """One frame's keypoints (N, 2) with their depths and verdicts, the movable objects, and the pose."""

    xy: np.ndarray
    depths_m: np.ndarray
    dynamic: np.ndarray
    movable: Detections
    world_from_camera: np.ndarray
    tracked: bool


class Culler:
    def __init__(self, method: str, camera: Camera, settings: CullSettings) -> None:
        self._rule = METHODS[check_name(method, METHODS, "method")]
        self._movable = settings.movable
        self._odometry = KeyframeOdometry(camera, settings.odometry)

    def step(self, time: float, keypoints: Keypoints, detections: Detections, depth_m: np.ndarray) -> Culled:
        """`depth_m` (H, W) is registered to the image, and 0 where unknown."""
        depths_m = sample(depth_m, keypoints.xy)
        movable = detections[np.isin(detections.labels, self._movable)]
        dynamic = self._rule(keypoints.xy, depth_m, movable.boxes)
        world_from_camera, tracked = self._odometry.step(time, keypoints[~dynamic], depths_m[~dynamic])
        return Culled(keypoints.xy, depths_m, dynamic, movable, world_from_camera, tracked)
