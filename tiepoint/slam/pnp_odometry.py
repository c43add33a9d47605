"""A simple RGB-D odometry, through which culling shows as trajectory error."""

from collections import deque
from dataclasses import dataclass

import cv2
import numpy as np
from scipy.optimize import least_squares

from tiepoint.core.camera import Camera
from tiepoint.core.keypoints import Keypoints
from tiepoint.core.poses import from_vector, transform
from tiepoint.features.matching import match_mutual
from tiepoint.masking.settings import OdometrySettings
from tiepoint.slam.sensor import DEPTH_BASELINE_M


@dataclass(frozen=True)
class _Keyframe:
    points_world: np.ndarray
    descriptors: np.ndarray


class KeyframeOdometry:
    """Locates each frame against the latest keyframes by PnP with RANSAC. The world is the first camera."""

    def __init__(self, camera: Camera, settings: OdometrySettings) -> None:
        self._camera, self._settings = camera, settings
        self._keyframes: deque[_Keyframe] = deque(maxlen=settings.keyframes)
        self._world_from_camera = np.eye(4)
        self._lost_frames, self._located_at = 0, -np.inf

    def step(self, time: float, keypoints: Keypoints, depths_m: np.ndarray) -> tuple[np.ndarray, bool]:
        """`world_from_camera`, and whether it was measured. A lost frame repeats the last pose."""
        keypoints, depths_m = keypoints[depths_m > 0], depths_m[depths_m > 0]
        ideal_xy = self._camera.undistort(keypoints.xy)
        is_first = not self._keyframes
        reach_m = self._settings.fastest_m_s * (time - self._located_at)
        inliers = 0 if is_first else self._locate(ideal_xy, depths_m, keypoints.descriptors, reach_m)
        self._lost_frames = 0 if inliers else self._lost_frames + 1
        self._located_at = time if inliers else self._located_at

        # A keyframe made while lost has a guessed pose, so the old ones first get time to come back.
        may_add = is_first or inliers or self._lost_frames >= self._settings.patience_frames
        is_new_view = inliers < self._settings.keyframe_share * len(keypoints)
        if may_add and is_new_view and len(keypoints) >= 2 * self._settings.least_inliers:
            points_world = transform(self._world_from_camera, self._camera.lift(ideal_xy, depths_m))
            self._keyframes.append(_Keyframe(points_world, keypoints.descriptors))
        return self._world_from_camera, bool(inliers or (is_first and self._keyframes))

    def _locate(
        self, ideal_xy: np.ndarray, depths_m: np.ndarray, descriptors: np.ndarray, reach_m: float
    ) -> int:
        """Update the pose, and return how many keypoints agree with it: 0 if it could not be measured."""
        matches = [(frame, match_mutual(frame.descriptors, descriptors)) for frame in self._keyframes]
        points = np.vstack([frame.points_world[pairs[:, 0]] for frame, pairs in matches])
        seen = np.concatenate([pairs[:, 1] for _, pairs in matches])
        if len(seen) < self._settings.least_inliers:
            return 0
        found, rotation, translation, inliers = cv2.solvePnPRansac(
            points,
            ideal_xy[seen],
            self._camera.matrix,
            None,
            iterationsCount=1000,
            reprojectionError=self._settings.inlier_px,
            confidence=0.999,
            flags=cv2.SOLVEPNP_AP3P,
        )
        if not found:
            return 0
        observed = self._project(self._camera.lift(ideal_xy[seen], depths_m[seen]))

        def errors_px(motion: np.ndarray, rows: np.ndarray | slice) -> np.ndarray:
            return self._project(transform(from_vector(motion), points[rows])) - observed[rows]

        motion = least_squares(
            lambda motion: errors_px(motion, inliers.ravel()).ravel(),
            np.append(translation, rotation),
            loss="soft_l1",
        ).x
        agreeing = np.unique(
            seen[np.linalg.norm(errors_px(motion, slice(None)), axis=1) <= self._settings.inlier_px]
        )
        if len(agreeing) < self._settings.least_inliers:
            return 0
        world_from_camera = np.linalg.inv(from_vector(motion))
        # With a walker filling the view, the few points left can agree on a pose far from the last one.
        if np.linalg.norm(world_from_camera[:3, 3] - self._world_from_camera[:3, 3]) > reach_m:
            return 0
        self._world_from_camera = world_from_camera
        return len(agreeing)

    def _project(self, points: np.ndarray) -> np.ndarray:
        """Points (N, 3) in the camera's frame as x, y and disparity."""
        pixels = points @ self._camera.matrix.T
        pixels[:, 2] = self._camera.fx * DEPTH_BASELINE_M
        return pixels / points[:, 2:]
