"""Predict the target's jump from keypoints: its own where they hold, else the camera's and its velocity."""

import cv2
import numpy as np

from tiepoint.core.keypoints import to_grey

WIDTH = 320
LEAST_POINTS = 6


class FramePair:
    """The last two frames, reduced, and the camera's motion between them."""

    def __init__(self) -> None:
        self.scale, self.new_from_old = 1.0, np.eye(2, 3)
        self._greys: list[np.ndarray] = []

    def step(self, image: np.ndarray) -> None:
        step = max(1, round(max(image.shape[:2]) / WIDTH))
        self.scale = 1 / step
        height, width = np.maximum(np.array(image.shape[:2]) // step, 1)
        grey = to_grey(image)[: height * step, : width * step]
        self._greys = [*self._greys[-1:], cv2.resize(grey, (width, height), interpolation=cv2.INTER_AREA)]
        self.new_from_old = np.eye(2, 3)
        if len(self._greys) == 2:
            size = np.array(image.shape[1::-1])
            before, after = self.follow(grid(size / 2, size, 8))
            if len(before) >= LEAST_POINTS:
                found, _ = cv2.estimateAffinePartial2D(before, after, ransacReprojThreshold=1.5 * step)
                self.new_from_old = self.new_from_old if found is None else found

    def follow(self, xy: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Both ends, in the full image, of the points whose flow leads there and back."""
        start = (xy * self.scale).astype(np.float32)
        end, there, _ = cv2.calcOpticalFlowPyrLK(*self._greys, start, None, winSize=(11, 11), maxLevel=4)
        again, back, _ = cv2.calcOpticalFlowPyrLK(*self._greys[::-1], end, None, winSize=(11, 11), maxLevel=4)
        sound = (there & back).ravel().view(bool) & (np.linalg.norm(again - start, axis=1) < 1)
        return start[sound] / self.scale, end[sound] / self.scale

    def carried(self, xy: np.ndarray) -> np.ndarray:
        """Where a point of the background went."""
        return self.new_from_old[:, :2] @ xy + self.new_from_old[:, 2]


def predictions(
    frames: FramePair, centre: np.ndarray, size: np.ndarray, velocity: np.ndarray
) -> list[np.ndarray]:
    """Places worth a look, the likeliest first. `velocity` is against the background, in pixels a frame."""
    places = [frames.carried(centre) + velocity, centre]
    before, after = frames.follow(grid(centre, 0.7 * size, 5))
    if len(before) >= LEAST_POINTS:
        places.insert(0, centre + np.median(after - before, axis=0))
    distinct = places[:1]
    for place in places[1:]:
        if all((np.abs(place - other) > 0.4 * size).any() for other in distinct):
            distinct.append(place)
    return distinct


def grid(centre: np.ndarray, size: np.ndarray, count: int) -> np.ndarray:
    return centre + ((np.indices((count, count)).reshape(2, -1).T + 0.5) / count - 0.5) * size
