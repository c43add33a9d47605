"""The paper's method and its baselines: cull by a rule on each frame's boxes, and track on the rest."""

import numpy as np

from tiepoint.core.camera import Camera
from tiepoint.core.detections import Detections
from tiepoint.core.keypoints import Keypoints
from tiepoint.core.pixels import sample
from tiepoint.masking.settings import CullSettings
from tiepoint.masking.verdicts import CODES, Culled
from tiepoint.papers.depth_clusters import Rule
from tiepoint.slam.pnp_odometry import KeyframeOdometry


class RuleCuller:
    def __init__(self, camera: Camera, settings: CullSettings, rule: Rule) -> None:
        self._rule, self._movable = rule, settings.movable
        self._odometry = KeyframeOdometry(camera, settings.odometry)
        self._path: list[np.ndarray] = []

    def step(
        self,
        time: float,
        image: np.ndarray,
        depth_m: np.ndarray,
        keypoints: Keypoints,
        detections: Detections | None,
    ) -> Culled:
        depths_m, detections = sample(depth_m, keypoints.xy), detections or Detections.none()
        movable = detections[np.isin(detections.labels, self._movable)]
        dynamic = self._rule(keypoints.xy, depth_m, movable.boxes)
        world_from_camera, tracked = self._odometry.step(time, keypoints[~dynamic], depths_m[~dynamic])
        self._path.append(world_from_camera)
        reasons = np.where(dynamic, CODES["detected"], CODES["no evidence"])
        return Culled(
            keypoints.xy,
            depths_m,
            reasons,
            np.zeros(len(keypoints), bool),
            movable,
            world_from_camera,
            tracked,
        )

    def finish(self) -> np.ndarray:
        return np.array(self._path)

    def static_map(self) -> None:
        return None
