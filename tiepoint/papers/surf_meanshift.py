"""SURF-Meanshift (Zhou and others): predict the jump from keypoints, then climb by colour."""

import numpy as np

from tiepoint.core.frame import Frame
from tiepoint.core.keypoints import Keypoints
from tiepoint.core.perception import AnyExtractor
from tiepoint.features.matching import match_nearest
from tiepoint.features.registry import load_extractor
from tiepoint.papers.meanshift import Meanshift
from tiepoint.tracking.boxes import box_around, centre_of, moved
from tiepoint.tracking.methods import Follower
from tiepoint.tracking.motion import CameraMotion
from tiepoint.tracking.prompts import box_of
from tiepoint.tracking.results import Estimate
from tiepoint.tracking.settings import KernelSettings, MeanshiftSettings, SurfKernelSettings

TRIED_MATCHES = 8


class MeanshiftMethod:
    """The paper's baseline."""

    extractor: AnyExtractor | None = None
    reports_loss = False

    def __init__(self, settings: KernelSettings) -> None:
        self._settings = settings

    def start(self, frame: Frame, prompt: np.ndarray) -> tuple[Follower, Estimate]:
        box = box_of(prompt, frame.image)
        return SurfMeanshift(frame.image, box, self._settings.meanshift), Estimate(box, 1.0)


class SurfMeanshiftMethod:
    reports_loss = False

    def __init__(self, settings: SurfKernelSettings, extractor: AnyExtractor | None = None) -> None:
        self.extractor = extractor or load_extractor(settings.features.type, settings.features.count)
        self._settings = settings

    def start(self, frame: Frame, prompt: np.ndarray) -> tuple[Follower, Estimate]:
        assert frame.keypoints
        box = box_of(prompt, frame.image)
        follower = SurfMeanshift(
            frame.image, box, self._settings.meanshift, frame.keypoints[0], self._settings.ratio
        )
        return follower, Estimate(box, 1.0)


class SurfMeanshift:
    """Follows the target that `box` holds in `image`. With no keypoints it is plain kernel Meanshift."""

    def __init__(
        self,
        image: np.ndarray,
        box: np.ndarray,
        settings: MeanshiftSettings,
        keypoints: Keypoints | None = None,
        ratio: float = 1.0,
    ) -> None:
        self._box = box
        self._ratio = ratio
        self._previous = keypoints
        self._step = np.zeros(2)
        self._meanshift = Meanshift(image, centre_of(box), box[2:], settings)

    def step(self, frame: Frame, motion: CameraMotion, taken: np.ndarray) -> Estimate:
        start = centre_of(self._box)
        before = np.empty((0, 2))
        if self._previous is not None and frame.keypoints:
            before, after = match_in_box(self._previous, frame.keypoints[0], self._box, self._ratio)
            start = predict(self._meanshift, frame.image, self._box, before, after, self._step)
            self._previous = frame.keypoints[0]
        climb = self._meanshift.climb(frame.image, start)
        self._step = climb.path[-1] - centre_of(self._box)
        self._box = box_around(climb.path[-1], self._box[2:])
        return Estimate(self._box, climb.similarity, iterations=len(climb.path) - 1, matches=len(before))

    def shift(self, right_px: float) -> None:
        self._box = moved(self._box, right_px)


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
    centre = centre_of(box)
    shifts = after - before
    weights = (1 - np.square((before - centre) / (box[2:] / 2)).sum(axis=1)).clip(0)
    median = np.quantile(shifts, 0.5, axis=0, weights=weights, method="inverted_cdf") if weights.any() else 0
    tried = [median, last_step, *shifts[:: len(shifts) // TRIED_MATCHES + 1]]
    return max((centre + shift for shift in tried), key=lambda place: meanshift.similarity_at(image, place))
