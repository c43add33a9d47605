"""The pinhole camera."""

import cv2
import numpy as np
from pydantic import Field, PositiveFloat, field_validator

from tiepoint.settings import Settings

NOWHERE = -1000.0


class Camera(Settings):
    """Intrinsics in pixels, with OpenCV's distortion coefficients (k1, k2, p1, p2, k3...)."""

    fx: PositiveFloat
    fy: PositiveFloat
    cx: float
    cy: float
    distortion: tuple[float, ...] = ()
    readout_s: float = Field(default=0.0, ge=0, le=0.1)
    """How long a rolling shutter takes from the top row to the bottom one."""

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

    def project(self, points: np.ndarray) -> np.ndarray:
        """Points (..., 3) in the camera's frame as pixels (..., 2) of the real, distorted image.

        Those behind the camera or far outside the view, where the lens model folds back, go to `NOWHERE`.
        """
        depth = np.maximum(points[..., 2], 1e-6)
        x, y = (np.clip(points[..., axis] / depth, -100, 100) for axis in (0, 1))
        unseen = (
            (points[..., 2] <= 0)
            | (np.abs(x) * self.fx > 1.3 * self.cx)
            | (np.abs(y) * self.fy > 1.3 * self.cy)
        )
        if any(self.distortion):
            k1, k2, p1, p2, k3, k4, k5, k6 = (*self.distortion, 0, 0, 0, 0)[:8]
            r2 = x * x + y * y
            radial = (1 + r2 * (k1 + r2 * (k2 + r2 * k3))) / (1 + r2 * (k4 + r2 * (k5 + r2 * k6)))
            x, y = (
                x * radial + 2 * p1 * x * y + p2 * (r2 + 2 * x * x),
                y * radial + 2 * p2 * x * y + p1 * (r2 + 2 * y * y),
            )
        pixels = np.stack([x * self.fx + self.cx, y * self.fy + self.cy], axis=-1)
        pixels[unseen] = NOWHERE
        return pixels

    def lift(self, ideal_xy: np.ndarray, depth_m: np.ndarray) -> np.ndarray:
        """Undistorted pixels (N, 2) and their depths as points (N, 3) in the camera's frame."""
        rays = (ideal_xy - [self.cx, self.cy]) / [self.fx, self.fy]
        return np.column_stack([rays * depth_m[:, None], depth_m])
