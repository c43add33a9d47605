"""The camera's motion between frames, and where a target may have gone, from Lucas-Kanade (KLT) flow."""

import cv2
import numpy as np

from tiepoint.core.keypoints import to_grey
from tiepoint.core.pixels import inside
from tiepoint.tracking.boxes import to_corners

WIDTH = 320
LEAST_POINTS = 6
GRID = 8


class CameraMotion:
    """Keeps the last two frames at low resolution. `new_from_old` (2, 3) is the background's similarity."""

    def __init__(self) -> None:
        self.new_from_old = np.eye(2, 3)
        self._step = 1
        self._greys: list[np.ndarray] = []

    def step(self, image: np.ndarray, targets: np.ndarray) -> None:
        """`targets` (N, 4) are boxes in the frame before, which are no part of the background."""
        self._step = step = max(1, round(max(image.shape[:2]) / WIDTH))
        height, width = np.maximum(np.array(image.shape[:2]) // step, 1)
        grey = to_grey(image)[: height * step, : width * step]
        self._greys = [*self._greys[-1:], cv2.resize(grey, (width, height), interpolation=cv2.INTER_AREA)]
        self.new_from_old = np.eye(2, 3)
        if len(self._greys) == 2:
            size = np.array(image.shape[1::-1])
            points = grid(size / 2, size, GRID)
            before, after = self.flow(points[~inside(points, to_corners(targets)).any(axis=1)])
            if len(before) >= LEAST_POINTS:
                found, _ = cv2.estimateAffinePartial2D(before, after, ransacReprojThreshold=1.5 * step)
                self.new_from_old = self.new_from_old if found is None else found

    def flow(self, xy: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Both ends, in the full image, of the points whose flow leads there and back."""
        if not len(xy):
            return xy, xy
        start = (xy / self._step).astype(np.float32)
        end, there, _ = cv2.calcOpticalFlowPyrLK(*self._greys, start, None, winSize=(11, 11), maxLevel=4)
        again, back, _ = cv2.calcOpticalFlowPyrLK(*self._greys[::-1], end, None, winSize=(11, 11), maxLevel=4)
        sound = (there & back).ravel().view(bool) & (np.linalg.norm(again - start, axis=1) < 1)
        return start[sound] * self._step, end[sound] * self._step

    def carried(self, xy: np.ndarray) -> np.ndarray:
        """Where a point of the background went."""
        return self.new_from_old[:, :2] @ xy + self.new_from_old[:, 2]


def predictions(
    motion: CameraMotion, centre: np.ndarray, size: np.ndarray, velocity: np.ndarray
) -> list[np.ndarray]:
    """Places worth a look, the likeliest first. `velocity` is against the background, in pixels a frame."""
    places = [motion.carried(centre) + velocity, centre]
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
