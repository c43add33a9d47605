"""How far a pair's right camera has turned since its calibration, by the rig's own motion.

A turn about the vertical shifts every disparity and keeps the rows, so one pair cannot show it. But the flow
between two left images gives every point's true inverse depth, up to one scale.
"""

from collections import deque

import cv2
import numpy as np

from tiepoint.core.camera import Camera
from tiepoint.geometry.klt import Klt

MOST_POINTS = 300
LEAST_POINTS = 40
FLOW_NOISE_PX = 0.5
MOST_SIGMA_PX = 0.5  # A step that tells less than this, as at rest, is passed over.
REMEMBERED = 11
CHECK_EVERY = 3  # Frames, once there is an estimate.
LEAST_STEPS = 3
UNCHECKED_SIGMA_PX = 0.5  # How far a calibration is taken to be off until motion has checked it.
HARMLESS_PX = 0.5  # Matching along rows, and a good calibration, have biases of nearly this size.
SHARED_SIGMAS = 2.0  # Steps through one scene err alike, by this many of a step's sigmas; no median helps.
ITERATIONS = 6


class PairDrift:
    """`camera` is the rectified one, and `offset_px` what its principal points already add to a disparity."""

    def __init__(self, camera: Camera, offset_px: float) -> None:
        self._camera = camera
        self._count = 0
        self._given_px = offset_px
        self._estimates: deque[tuple[float, float]] = deque(maxlen=REMEMBERED)
        self._last: tuple[np.ndarray, np.ndarray, np.ndarray] | None = None

    @property
    def offset_px(self) -> float:
        """What disparities lack at the image's centre; 0 unless that is beyond doubt."""
        median, sigma = self._median()
        return median if abs(median) > max(HARMLESS_PX, 3 * sigma) else 0.0

    @property
    def sigma_px(self) -> float:
        """Of what they may still lack."""
        median, sigma = self._median()
        return float(np.hypot(sigma, median - self.offset_px))

    def corrected(self, x: np.ndarray, disparities: np.ndarray) -> np.ndarray:
        """For disparities at columns `x`."""
        return disparities + self.offset_px * self._spread(x - disparities)

    def step(self, left: np.ndarray, xy: np.ndarray, disparities: np.ndarray) -> None:
        """Take a rectified grey left view, with its matches."""
        stride = len(xy) // MOST_POINTS + 1
        last, self._last = self._last, (left.copy(), xy[::stride], disparities[::stride])
        self._count += 1
        is_due = len(self._estimates) < 2 * LEAST_STEPS or self._count % CHECK_EVERY == 0
        if last is None or last[0].shape != left.shape or not is_due:
            return
        grey, start, measured = last
        end = Klt(window_px=11, levels=4).there_and_back(grey, left, start, within_px=0.5)
        is_found = np.isfinite(end[:, 0])
        if is_found.sum() >= LEAST_POINTS:
            offset_px, sigma_px = self._fit(start[is_found], measured[is_found], end[is_found])
            if sigma_px < MOST_SIGMA_PX:
                self._estimates.append((offset_px, sigma_px))

    def restart(self) -> None:
        """The next view does not follow the last one."""
        self._last = None

    def _median(self) -> tuple[float, float]:
        if len(self._estimates) < LEAST_STEPS:
            return 0.0, UNCHECKED_SIGMA_PX
        offsets, sigmas = np.array(self._estimates).T
        median = np.median(offsets)
        spread = 1.4826 * np.median(np.abs(offsets - median))
        by_chance = np.hypot(spread, HARMLESS_PX) / np.sqrt(len(offsets))
        return float(median), float(np.hypot(by_chance, SHARED_SIGMAS * np.median(sigmas)))

    def _spread(self, right_x: np.ndarray) -> np.ndarray:
        """A turn moves a pixel the more, the farther it lies from the centre."""
        return 1 + np.square((right_x - self._camera.cx) / self._camera.fx)

    def _fit(self, start: np.ndarray, disparities: np.ndarray, end: np.ndarray) -> tuple[float, float]:
        """Gauss-Newton on the turn, the move and the offset, with Cauchy weights against what moves.

        A point is a ray with its disparity as a fourth coordinate, so those at infinity count too.
        """
        camera = self._camera
        rays, goals = (camera.lift(xy.astype(float), np.ones(len(xy))) for xy in (start, end))
        spread = self._spread(start[:, 0] - disparities)
        rotation = np.eye(3)
        move = np.zeros(3)  # In baselines over the focal length, so that it multiplies a disparity.
        offset_px = self.offset_px
        for iteration, scale_px in enumerate(np.geomspace(20, 2 * FLOW_NOISE_PX, 2 * ITERATIONS)):
            nearness = disparities + self._given_px + offset_px * spread
            turned = rays @ rotation.T
            seen = turned + nearness[:, None] * move
            places = seen[:, :2] / seen[:, 2:]
            errors = camera.fx * (places - goals[:, :2])
            by_seen = (
                camera.fx
                * np.dstack([np.broadcast_to(np.eye(2), (len(seen), 2, 2)), -places])
                / seen[:, 2:, None]
            )
            jacobian = np.dstack(
                [
                    np.cross(turned[:, None], by_seen),
                    by_seen * nearness[:, None, None],
                    by_seen @ move * spread[:, None],
                ]
            )
            weights = 1 / (1 + np.square(errors).sum(axis=1) / scale_px**2)
            weighted = (jacobian * weights[:, None, None]).reshape(-1, 7)
            # The offset waits until what moves has lost its weight, or it would bend to explain that.
            damping = 1e4 if iteration < ITERATIONS else 1e-2
            normal = weighted.T @ jacobian.reshape(-1, 7) + np.diag([1e-6] * 6 + [damping])
            step = -np.linalg.solve(normal, weighted.T @ errors.ravel())
            rotation = cv2.Rodrigues(step[:3])[0] @ rotation
            move += step[3:6]
            offset_px += step[6]
        is_rigid = (weights > 0.5).mean() > 0.5
        sigma_px = FLOW_NOISE_PX * np.sqrt(np.linalg.inv(normal)[6, 6])
        return float(offset_px), float(sigma_px) if is_rigid else np.inf
