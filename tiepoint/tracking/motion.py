"""The camera's motion between frames, and where a target may have gone, from Lucas-Kanade (KLT) flow."""

import cv2
import numpy as np

from tiepoint.core.clock import FrameClock
from tiepoint.core.frame import Frame
from tiepoint.core.keypoints import to_grey
from tiepoint.geometry.klt import Klt
from tiepoint.tracking.boxes import with_copies

WIDTH = 320
LEAST_POINTS = 6
CORNERS = 100
LEAST_CORNER = 1e-4  # The smaller eigenvalue of a patch that is more than noise, in OpenCV's units.
INLIER_PX = 1.0  # At low resolution.
KEYFRAME_SHIFT_PX = 3.0
KEYFRAME_AGE = 15
SKIP_RATIO = 2.5  # An interval this many times the usual one is a gap in the footage.
CHANGED_LEVELS = 15
_KLT = Klt(window_px=11, levels=4)


class CameraMotion:
    """`new_from_old` (2, 3) is the background's similarity between the last two frames.

    It is measured from a keyframe, at low resolution, so that a camera at rest gathers little drift. Where
    the background has no texture, the camera counts as still. `turn_px` is the width of frames that wrap.
    """

    def __init__(self) -> None:
        self.new_from_old = np.eye(2, 3)
        self.clock = FrameClock()
        self.turn_px: int | None = None
        self.is_snowing = False
        """Set by who sees it. Specks are then no part of the background."""
        self._step = 1
        self._greys: list[np.ndarray] = []
        self._key = np.empty((0, 0), np.uint8)
        self._corners = np.empty((0, 2), np.float32)
        self._old_from_key = np.eye(3)
        self._age = KEYFRAME_AGE

    def step(self, frame: Frame, image: np.ndarray, targets: np.ndarray) -> None:
        """`image` is the frame's, widened if it wraps. `targets` (N, 4) are boxes in the frame before."""
        self.clock.step(frame.time_s)
        self.turn_px = frame.size[0] if frame.wraps else None
        self._step = step = max(1, round(max(image.shape[:2]) / WIDTH))
        height, width = np.maximum(np.array(image.shape[:2]) // step, 1)
        grey = to_grey(image)[: height * step, : width * step]
        self._greys = [*self._greys[-1:], cv2.resize(grey, (width, height), interpolation=cv2.INTER_AREA)]
        if len(self._greys) < 2:
            return
        if self._age >= KEYFRAME_AGE:
            self._take_keyframe(with_copies(targets, self.turn_px) / step)
        new_from_key = self._register()
        if new_from_key is None:
            new_from_key = self._old_from_key
        self.new_from_old = (new_from_key @ np.linalg.inv(self._old_from_key))[:2] * [1, 1, step]
        self._old_from_key = new_from_key

    def _take_keyframe(self, targets: np.ndarray) -> None:
        """The strongest corner of each cell, so that no one textured thing outvotes the rest."""
        self._key = self._greys[0]
        strength = cv2.cornerMinEigenVal(cv2.medianBlur(self._key, 5) if self.is_snowing else self._key, 5)
        for x, y, width, height in np.rint(targets + np.array([-4, -4, 8, 8])).astype(int).tolist():
            cv2.rectangle(strength, (x, y, width, height), 0, cv2.FILLED)
        cell = max(round(np.sqrt(strength.size / (2 * CORNERS))), 1)
        rows, columns = np.array(strength.shape) // cell
        cells = strength[: rows * cell, : columns * cell].reshape(rows, cell, columns, cell).swapaxes(1, 2)
        cells = cells.reshape(rows, columns, cell * cell)
        row, column = np.nonzero(cells.max(axis=2) > LEAST_CORNER)
        down, across = np.divmod(cells.argmax(axis=2)[row, column], cell)
        corners = np.column_stack([column * cell + across, row * cell + down]).astype(np.float32)
        self._corners = corners[:: len(corners) // CORNERS + 1].copy()
        self._old_from_key = np.eye(3)
        self._age = 0

    def _register(self) -> np.ndarray | None:
        """The newest frame from the keyframe, which ages at once if it no longer serves."""
        age = self._age + 1
        self._age = KEYFRAME_AGE
        before, after = _klt(self._key, self._greys[1], self._corners)
        if len(before) < LEAST_POINTS:
            return None
        found, inliers = cv2.estimateAffinePartial2D(before, after, ransacReprojThreshold=INLIER_PX)
        if found is None or inliers.sum() < max(LEAST_POINTS, len(self._corners) / 5):
            return None
        is_near = np.median(np.linalg.norm(after - before, axis=1)) < KEYFRAME_SHIFT_PX
        if is_near and inliers.sum() > 0.6 * len(self._corners):
            self._age = age
        if self.turn_px:  # A full turn can neither zoom nor roll and still meet itself.
            found = np.column_stack([np.eye(2), (after - before)[inliers.ravel() > 0].mean(axis=0)])
        return np.vstack([found, [0, 0, 1]])

    def flow(self, xy: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Both ends, in the full image, of those points of the frame before that can be followed."""
        before, after = _klt(self._greys[0], self._greys[1], (xy / self._step).astype(np.float32))
        return before * self._step, after * self._step

    def largest_change_px(self) -> int:
        """The length of the largest patch that changed since the frame before, the camera's motion aside."""
        if len(self._greys) < 2:
            return 0
        old, new = self._greys
        shift = self.new_from_old / [1, 1, self._step]
        expected = cv2.warpAffine(old, shift, new.shape[::-1], new.copy(), borderMode=cv2.BORDER_TRANSPARENT)
        changed = (cv2.blur(cv2.absdiff(expected, new), (5, 5)) > CHANGED_LEVELS).view(np.uint8)
        stats = cv2.connectedComponentsWithStats(changed)[2]
        return int(stats[1:, 2:4].max(initial=0)) * self._step

    def ahead(self, xy: np.ndarray, velocity: np.ndarray) -> np.ndarray:
        """Where a point went that moves against the background, in pixels a second."""
        return self.carried(xy) + velocity * self.clock.elapsed_s

    def velocity(self, before: np.ndarray, now: np.ndarray) -> np.ndarray:
        """Against the background, of a point that went from `before` to `now` since the last frame."""
        return (now - self.carried(before)) / (self.clock.elapsed_s or np.inf)

    def faded(self, old: np.ndarray, latest: np.ndarray, time_constant_s: float) -> np.ndarray:
        """One step of exponential smoothing."""
        return latest + np.exp(-self.clock.elapsed_s / time_constant_s) * (old - latest)

    @property
    def has_skipped(self) -> bool:
        return self.clock.elapsed_s > SKIP_RATIO * self.clock.usual_s

    def carried(self, xy: np.ndarray) -> np.ndarray:
        """Where points (..., 2) of the background went."""
        return xy @ self.new_from_old[:, :2].T + self.new_from_old[:, 2]


def predictions(
    motion: CameraMotion, centre: np.ndarray, size: np.ndarray, velocity: np.ndarray
) -> list[np.ndarray]:
    """Places worth a look, the likeliest first. Across a gap in the footage, only its course is evidence."""
    places = [motion.ahead(centre, velocity), centre]
    if motion.has_skipped:
        return places[:1]
    before, after = motion.flow(grid(centre, 0.7 * size, 5))
    if len(before) >= LEAST_POINTS:
        places.insert(0, centre + np.median(after - before, axis=0))
    distinct = places[:1]
    for place in places[1:]:
        if all((np.abs(place - other) > 0.4 * size).any() for other in distinct):
            distinct.append(place)
    return distinct


def grid(centre: np.ndarray, size: np.ndarray, count: int) -> np.ndarray:
    return centre + ((np.indices((count, count)).reshape(2, -1).T + 0.5) / count - 0.5) * size


def _klt(old: np.ndarray, new: np.ndarray, start: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Both ends of the points whose flow leads there and back."""
    end = _KLT.there_and_back(old, new, start, within_px=1)
    is_sound = np.isfinite(end[:, 0])
    return start[is_sound], end[is_sound]
