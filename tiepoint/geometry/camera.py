"""The pinhole camera."""

import cv2
import numpy as np
from pydantic import PositiveFloat, field_validator

from tiepoint.settings import Settings


class Camera(Settings):
    """Intrinsics in pixels, with OpenCV's distortion coefficients (k1, k2, p1, p2, k3...)."""

    fx: PositiveFloat
    fy: PositiveFloat
    cx: float
    cy: float
    distortion: tuple[float, ...] = ()

    @field_validator("distortion")
    @classmethod
    def _known_model(cls, distortion: tuple[float, ...]) -> tuple[float, ...]:
        if len(distortion) not in (0, 4, 5, 8):
            raise ValueError("takes 4, 5 or 8 coefficients")
        return distortion

    @property
    def matrix(self) -> np.ndarray:
        return np.array([[self.fx, 0, self.cx], [0, self.fy, self.cy], [0, 0, 1]])

    def undistort(self, xy: np.ndarray) -> np.ndarray:
        """Where pixels (N, 2) would lie without lens distortion."""
        xy = xy.astype(np.float64)
        if not self.distortion or not len(xy):
            return xy
        ideal = cv2.undistortPoints(xy[:, None], self.matrix, np.array(self.distortion), P=self.matrix)
        return ideal.reshape(-1, 2)

    def lift(self, ideal_xy: np.ndarray, depth_m: np.ndarray) -> np.ndarray:
        """Undistorted pixels (N, 2) and their depths as points (N, 3) in the camera's frame."""
        rays = (ideal_xy - [self.cx, self.cy]) / [self.fx, self.fy]
        return np.column_stack([rays * depth_m[:, None], depth_m])
