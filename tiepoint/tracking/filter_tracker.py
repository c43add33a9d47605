"""The default method: predict the jump from keypoints, refine by appearance, and search when in doubt."""

from itertools import cycle, islice

import numpy as np

from tiepoint.core.frame import Frame
from tiepoint.tracking.appearance import Appearance, Peak
from tiepoint.tracking.boxes import box_around, centre_of, visible_part
from tiepoint.tracking.motion import CameraMotion, predictions
from tiepoint.tracking.results import Estimate
from tiepoint.tracking.settings import TrackSettings

TRUSTS, JUMPS = 1.5, 1.75  # As multiples of the confidence below which the target is lost.
JUMP_MARGIN = 1.5
MOST_DOUBTS = 3
SEARCHED = 4
LEAST_MODEL_PX = 8


class FilterTracker:
    """Follows the target that `box` holds in `image`. Confidence is a score over the usual score."""

    def __init__(self, image: np.ndarray, box: np.ndarray, settings: TrackSettings) -> None:
        box, self._lost_below = visible_part(box, image), settings.lost_below
        # A tiny or thin target is modelled with a margin, which is left out of its box.
        self._centre, self._size = centre_of(box), box[2:].clip(LEAST_MODEL_PX)
        self._own_share, self._frame = box[2:] / self._size, np.array(image.shape[1::-1])
        self._appearance = Appearance(image, self._centre, self._size)
        self._velocity, self._usual_score, self._doubts, self._is_lost = np.zeros(2), 0.0, 0, False
        across, down = (
            np.arange(own / 2, side, 2 * own) for own, side in zip(self._size, self._frame, strict=True)
        )
        self._patrol = cycle(np.dstack(np.meshgrid(across, down)).reshape(-1, 2))

    def step(self, frame: Frame, motion: CameraMotion, taken: np.ndarray) -> Estimate:
        image = frame.image
        best = self._best(image, predictions(motion, self._centre, self._size, self._velocity))
        lost_score, has_jumped = self._lost_below * self._usual_score, self._is_lost
        if self._is_lost or not self._usual_score or best.score < TRUSTS * lost_score:
            far = self._search(image)
            is_free = not (np.abs(centre_of(taken) - far.centre) < taken[:, 2:] / 2).all(axis=1).any()
            if is_free and far.score > max(JUMPS * lost_score, JUMP_MARGIN * best.score):
                best, has_jumped = far, True
        self._usual_score = self._usual_score or float(np.clip(best.score, 0.3, 0.8))

        confidence = best.score / self._usual_score
        self._doubts = self._doubts + 1 if confidence < TRUSTS * self._lost_below else 0
        is_in_view = ((best.centre >= 0) & (best.centre < self._frame)).all()
        stays_doubtful = self._doubts > (0 if self._is_lost else MOST_DOUBTS)
        self._is_lost = bool(not is_in_view or confidence < self._lost_below or stays_doubtful)
        if not self._is_lost:
            self._follow(image, motion, best, has_jumped)
        box = visible_part(box_around(self._centre, self._size * self._own_share), image)
        return Estimate(box, float(np.clip(confidence, 0, 1)), self._is_lost, has_jumped)

    def _follow(self, image: np.ndarray, motion: CameraMotion, best: Peak, has_jumped: bool) -> None:
        """Nothing is learned in doubt, or whatever hides the target would take its place."""
        centre, size = self._appearance.fit(image, best.centre, self._size)
        step = centre - motion.carried(self._centre)
        self._velocity = np.zeros(2) if has_jumped else 0.4 * self._velocity + 0.6 * step
        self._centre, self._size = centre, np.minimum(size, self._frame).clip(LEAST_MODEL_PX)
        if not self._doubts:
            self._usual_score += 0.05 * (best.score - self._usual_score)
            self._appearance.learn(image, self._centre, self._size)

    def _best(self, image: np.ndarray, places: list[np.ndarray]) -> Peak:
        return max(
            (self._appearance.look(image, place, self._size) for place in places), key=lambda s: s.score
        )

    def _search(self, image: np.ndarray) -> Peak:
        """Where the colours fit and, for a target that has none of its own, a few more places each frame."""
        places = self._appearance.places_by_colour(image, self._size, SEARCHED)
        places += islice(self._patrol, SEARCHED if self._is_lost else 0)
        return self._best(image, [self._best(image, places).centre])
