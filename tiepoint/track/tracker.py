"""SURF-Meanshift (Zhou and others): predict the jump from keypoints, then climb by colour."""

from dataclasses import dataclass

import numpy as np

from tiepoint.errors import TiepointError
from tiepoint.features.base import Keypoints
from tiepoint.features.matching import match_nearest
from tiepoint.track.meanshift import Meanshift
from tiepoint.track.settings import TrackSettings

# Whether each method predicts from keypoints. Without that, it is plain kernel Meanshift.
METHODS = {"paper": True, "meanshift": False}
LEAST_SIDE_PX = 2


@dataclass(frozen=True)
class Tracked:
    """`box` is x, y, w, h. `iterations` counts Meanshift's steps, not the prediction."""

    box: np.ndarray
    similarity: float
    iterations: int
    matches: int


class Tracker:
    """Follows the target that `box` (x, y, w, h) holds in the first image given to `step`."""

    def __init__(self, box: np.ndarray, settings: TrackSettings) -> None:
        self._box, self._settings = box, settings
        self._meanshift: Meanshift | None = None
        self._previous: Keypoints | None = None

    def step(self, image: np.ndarray, keypoints: Keypoints | None = None) -> Tracked:
        """Without `keypoints`, Meanshift starts where the target last was."""
        centre, size = centre_of(self._box), self._box[2:]
        previous, self._previous = self._previous, keypoints
        if self._meanshift is None:
            _check_box(self._box, image)
            self._meanshift = Meanshift(image, centre, size, self._settings.meanshift)
            return Tracked(self._box, 1.0, 0, 0)

        before = after = np.empty((0, 2))
        if previous is not None and keypoints is not None:
            before, after = match_in_box(previous, keypoints, self._box, self._settings.ratio)
        climb = self._meanshift.climb(image, predict(self._box, before, after))
        self._box = np.append(climb.path[-1] - (size - 1) / 2, size)
        return Tracked(self._box, climb.similarity, len(climb.path) - 1, len(before))


def match_in_box(
    previous: Keypoints, current: Keypoints, box: np.ndarray, ratio: float
) -> tuple[np.ndarray, np.ndarray]:
    """Both ends (M, 2) of the matches that start in the box and pass Lowe's ratio test."""
    own = previous[(np.abs(previous.xy - centre_of(box)) <= box[2:] / 2).all(axis=1)]
    pairs, ratios = match_nearest(own.descriptors, current.descriptors, flann=True)
    kept = pairs[ratios < ratio]
    return own.xy[kept[:, 0]], current.xy[kept[:, 1]]


def predict(box: np.ndarray, before: np.ndarray, after: np.ndarray) -> np.ndarray:
    """The box's centre, moved by the matches' median displacement; with no match, it stays.

    Matches count by the histogram's kernel, because those near the rim are mostly on the background.
    """
    centre = centre_of(box)
    weights = (1 - np.square((before - centre) / (box[2:] / 2)).sum(axis=1)).clip(0)
    if not weights.any():
        return centre
    return centre + np.quantile(after - before, 0.5, axis=0, weights=weights, method="inverted_cdf")


def centre_of(box: np.ndarray) -> np.ndarray:
    """Of x, y, w, h (..., 4), where x, y is the first pixel inside."""
    return box[..., :2] + (box[..., 2:] - 1) / 2


def _check_box(box: np.ndarray, image: np.ndarray) -> None:
    height, width = image.shape[:2]
    text = ",".join(f"{value:g}" for value in box)
    if not (box[2:] >= LEAST_SIDE_PX).all():
        raise TiepointError(f"box {text}: its width and height must be at least {LEAST_SIDE_PX} pixels")
    if not ((centre_of(box) >= 0) & (centre_of(box) <= [width - 1, height - 1])).all():
        raise TiepointError(f"box {text}: its centre lies outside the {width}x{height} image")
