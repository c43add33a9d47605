"""Carry a target from frame to frame by the optical flow of its own pixels, between a network's looks."""

import cv2
import numpy as np

from tiepoint.core.keypoints import to_grey
from tiepoint.geometry.klt import Klt
from tiepoint.tracking.boxes import centre_of, from_corners, moved, to_corners

TARGET_PX = 56  # The target's mean side in the patches that flow is measured in.
CONTEXT = 1.7  # A patch's size, in the target's.
MOST_POINTS = 40
LEAST_POINTS = 5
INLIER_PX = 1.5
_KLT = Klt(window_px=9, levels=2, steps=10, least_step_px=0.03)


class Carrier:
    """Starts at `box` in `image`. `own` (N, 2) are places on the target; without them, all over the box.

    `survival` is the share of its textured points that have been followed there and back in every frame.
    """

    def __init__(self, image: np.ndarray, box: np.ndarray, own: np.ndarray | None = None) -> None:
        self.box = box
        self.survival = 1.0
        self._scale = min(TARGET_PX / np.sqrt(box[2:].prod().clip(1)), 2.0)
        self._sides = np.rint(CONTEXT * self._scale * box[2:]).astype(int).clip(32)
        self._patch = self._cut(image)
        allowed = np.zeros(self._patch.shape, np.uint8)
        if own is None:
            cv2.rectangle(
                allowed, *np.rint(self._inward(to_corners(box).reshape(2, 2))).astype(int), 1, cv2.FILLED
            )
        else:
            columns, rows = np.rint(self._inward(own)).astype(int).clip(0, self._sides - 1).T
            allowed[rows, columns] = 1
        corners = cv2.goodFeaturesToTrack(self._patch, MOST_POINTS, 0.02, 4, mask=allowed)
        self._xy = self._outward(np.empty((0, 2)) if corners is None else corners[:, 0])
        self._first_count = len(self._xy)

    def step(self, image: np.ndarray, expected_xy: np.ndarray) -> bool:
        """Whether it was followed. If not, its box lies round `expected_xy`, where the search started."""
        before = self._inward(self._xy)
        self.box = self.box + np.append(expected_xy - centre_of(self.box), [0, 0])
        after = _KLT.there_and_back(self._patch, self._cut(image), before, within_px=1)
        is_sound = np.isfinite(after[:, 0])
        self.survival = is_sound.sum() / max(self._first_count, 1)
        if is_sound.sum() < LEAST_POINTS:
            return False
        before, after = self._outward(before[is_sound]), self._outward(after[is_sound])
        found, _ = cv2.estimateAffinePartial2D(before, after, ransacReprojThreshold=INLIER_PX / self._scale)
        if found is None:
            return False
        centre = found @ np.append(centre_of(self.box), 1)
        half = self.box[2:] / 2 * np.hypot(*found[0, :2])
        self.box = from_corners(np.append(centre - half, centre + half))
        self._xy = after
        self._patch = self._cut(image)
        return True

    def shift(self, right_px: float) -> None:
        self.box = moved(self.box, right_px)
        self._xy = moved(self._xy, right_px)

    def _inward(self, xy: np.ndarray) -> np.ndarray:
        return (xy - centre_of(self.box)) * self._scale + (self._sides - 1) / 2

    def _outward(self, xy: np.ndarray) -> np.ndarray:
        return (xy - (self._sides - 1) / 2) / self._scale + centre_of(self.box)

    def _cut(self, image: np.ndarray) -> np.ndarray:
        """Grey, round the box. A large target is sampled twice as finely and then averaged."""
        finer = 2 if self._scale < 0.7 else 1
        step = 1 / (self._scale * finer)
        corner = centre_of(self.box) - step * (self._sides * finer - 1) / 2
        flags = cv2.INTER_LINEAR | cv2.WARP_INVERSE_MAP
        image_from_patch = np.column_stack([np.eye(2) * step, corner])
        size = (self._sides * finer).tolist()
        patch = cv2.warpAffine(image, image_from_patch, size, None, flags, cv2.BORDER_REPLICATE)
        return cv2.resize(to_grey(patch), self._sides.tolist(), interpolation=cv2.INTER_AREA)
