"""SURF-Meanshift (Zhou and others): predict the jump from keypoints, then climb by colour."""

import numpy as np

from tiepoint.core.keypoints import Keypoints
from tiepoint.features.matching import match_nearest
from tiepoint.papers.meanshift import Meanshift
from tiepoint.tracking.boxes import Tracked, box_around, centre_of
from tiepoint.tracking.settings import TrackSettings

TRIED_MATCHES = 8


class SurfMeanshift:
    """Follows the target that `box` holds in `image`. With no keypoints it is plain kernel Meanshift."""

    def __init__(
        self, image: np.ndarray, keypoints: Keypoints | None, box: np.ndarray, settings: TrackSettings
    ) -> None:
        self._box, self._ratio, self._previous, self._step = box, settings.ratio, keypoints, np.zeros(2)
        self._meanshift = Meanshift(image, centre_of(box), box[2:], settings.meanshift)

    def step(self, image: np.ndarray, keypoints: Keypoints | None) -> Tracked:
        start, before = centre_of(self._box), np.empty((0, 2))
        if self._previous is not None and keypoints is not None:
            before, after = match_in_box(self._previous, keypoints, self._box, self._ratio)
            start = predict(self._meanshift, image, self._box, before, after, self._step)
        climb = self._meanshift.climb(image, start)
        self._step, self._previous = climb.path[-1] - centre_of(self._box), keypoints
        self._box = box_around(climb.path[-1], self._box[2:])
        return Tracked(self._box, climb.similarity, iterations=len(climb.path) - 1, matches=len(before))


def match_in_box(
    previous: Keypoints, current: Keypoints, box: np.ndarray, ratio: float
) -> tuple[np.ndarray, np.ndarray]:
    """Both ends (M, 2) of the matches that start in the box and pass Lowe's ratio test."""
    own = previous[(np.abs(previous.xy - centre_of(box)) <= box[2:] / 2).all(axis=1)]
    pairs, ratios = match_nearest(own.descriptors, current.descriptors, flann=True)
    kept = pairs[ratios < ratio]
    return own.xy[kept[:, 0]], current.xy[kept[:, 1]]


def predict(
    meanshift: Meanshift,
    image: np.ndarray,
    box: np.ndarray,
    before: np.ndarray,
    after: np.ndarray,
    last_step: np.ndarray,
) -> np.ndarray:
    """Of the matches' median displacement, a few single ones and the last step, the best in colour.

    The median counts matches by the histogram's kernel, because those near the rim are mostly background.
    """
    centre, shifts = centre_of(box), after - before
    weights = (1 - np.square((before - centre) / (box[2:] / 2)).sum(axis=1)).clip(0)
    median = np.quantile(shifts, 0.5, axis=0, weights=weights, method="inverted_cdf") if weights.any() else 0
    tried = [median, last_step, *shifts[:: len(shifts) // TRIED_MATCHES + 1]]
    return max((centre + shift for shift in tried), key=lambda place: meanshift.likeness(image, place))
