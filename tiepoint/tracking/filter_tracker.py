"""Follow a target with a correlation filter: predict by flow, refine by appearance, search in doubt."""

from itertools import cycle, islice

import numpy as np

from tiepoint.core.frame import Frame
from tiepoint.core.pixels import inside, size_of
from tiepoint.tracking.appearance import Appearance, Peak
from tiepoint.tracking.boxes import box_around, carried_along, centre_of, moved, to_corners, visible_part
from tiepoint.tracking.motion import CameraMotion, predictions
from tiepoint.tracking.results import Estimate
from tiepoint.tracking.settings import FilterSettings
from tiepoint.tracking.whereabouts import Whereabouts

# As multiples of the share of its usual score below which the target is lost.
TRUSTS = 1.5
JUMPS = 1.75
JUMP_MARGIN = 1.5
MOST_DOUBTS = 3
SEARCHED = 4
LEAST_MODEL_PX = 8
RIVAL_EVERY = 20  # Frames between looks for others of its kind.
ALIKE_COLOUR = 0.7  # The share of its usual colour contrast by which a target is known.
TELLING_COLOUR = 0.12  # Under this contrast, colour tells nothing.
RIVAL_SCORE = 0.3
REACH_RATE = 0.9  # Among rivals, how the search widens with each second of doubt, in the target's sizes.
VELOCITY_S = 0.036  # The time constant of its velocity.


class FilterTracker:
    """Follows the target that `box` holds in `image`. Its confidence is the filter's score."""

    def __init__(self, image: np.ndarray, box: np.ndarray, settings: FilterSettings) -> None:
        self._lost_below = settings.lost_below
        self._frame = np.array(image.shape[1::-1])
        self._has_rivals = False
        self._age = 0
        self.restart(image, box)

    def restart(self, image: np.ndarray, box: np.ndarray) -> None:
        box = visible_part(box, image)
        self._centre = centre_of(box)
        # A tiny or thin target is modelled with a margin, which is left out of its box.
        self._size = box[2:].clip(LEAST_MODEL_PX)
        self._own_share = box[2:] / self._size
        self._appearance = Appearance(image, self._centre, self._size)
        self._whereabouts = Whereabouts(box, size_of(image))
        self._velocity = np.zeros(2)
        self._usual_score = 0.0
        self._usual_colour = self._appearance.look(image, self._centre, self._size).colour
        self._doubts = 0
        self._doubt_s = 0.0
        self._is_lost = False
        across, down = (
            np.arange(own / 2, side, 2 * own) for own, side in zip(self._size, self._frame, strict=True)
        )
        self._patrol = cycle(np.dstack(np.meshgrid(across, down)).reshape(-1, 2))
        self._watch_for_rivals(image)

    @property
    def box(self) -> np.ndarray:
        return box_around(self._centre, self._size * self._own_share)

    def step(self, frame: Frame, motion: CameraMotion, taken: np.ndarray) -> Estimate:
        image = frame.image
        self._whereabouts.step(motion)
        best = self._best(image, predictions(motion, self._centre, self._size, self._velocity))
        lost_score = self._lost_below * self._usual_score
        has_jumped = self._is_lost
        is_unsure = self._is_lost or not self._usual_score or best.score < TRUSTS * lost_score
        if is_unsure and not self._shows_colours(best):
            far = self._search(image)
            is_free = not inside(far.centre[None], to_corners(taken)).any()
            reach = (1 + REACH_RATE * self._doubt_s) * self._size.max() if self._has_rivals else np.inf
            is_near = np.linalg.norm(far.centre - self._centre) < reach
            if is_free and is_near and far.score > max(JUMPS * lost_score, JUMP_MARGIN * best.score):
                best = far
                has_jumped = True
        self._judge(best)
        self._is_lost = self._is_lost or not self._whereabouts.admits(best.centre)
        self._doubt_s = self._doubt_s + motion.clock.elapsed_s if self._doubts else 0.0
        if not self._is_lost:
            self._follow(image, motion, best, has_jumped)
            self._whereabouts.seen(self.box)
        else:
            self._centre = motion.carried(self._centre)
        box = visible_part(box_around(self._centre.clip(0, self._frame), self.box[2:]), image)
        return Estimate(box, float(np.clip(best.score, 0, 1)), self._is_lost, has_jumped)

    def skip(self, before: np.ndarray, after: np.ndarray, motion: CameraMotion) -> None:
        """Pass over a frame in which another's box of the target went from `before` to `after`."""
        box = carried_along(box_around(self._centre, self._size), before, after)
        self._velocity = motion.velocity(self._centre, centre_of(box))
        self._centre = centre_of(box)
        self._size = np.minimum(box[2:], self._frame).clip(LEAST_MODEL_PX)
        self._whereabouts.step(motion)
        self._whereabouts.seen(box)

    def shift(self, right_px: float) -> None:
        self._centre = moved(self._centre, right_px)
        self._whereabouts.shift(right_px)

    def score_of(self, image: np.ndarray, box: np.ndarray) -> float:
        """How well another's box holds the target, on the scale of `confidence`."""
        return self._appearance.look(image, centre_of(box), box[2:].clip(LEAST_MODEL_PX)).score

    def _shows_colours(self, peak: Peak) -> bool:
        """A bird that beats its wings loses its shape, but is still a patch of its colours."""
        has_some_shape = peak.score > self._lost_below * self._usual_score / 2
        return has_some_shape and peak.colour > max(ALIKE_COLOUR * self._usual_colour, TELLING_COLOUR)

    def _judge(self, best: Peak) -> None:
        self._usual_score = self._usual_score or float(np.clip(best.score, 0.3, 0.8))
        share = 1.0 if self._shows_colours(best) else best.score / self._usual_score
        self._doubts = self._doubts + 1 if share < TRUSTS * self._lost_below else 0
        is_in_view = ((best.centre >= 0) & (best.centre < self._frame)).all()
        stays_doubtful = self._doubts > (0 if self._is_lost else MOST_DOUBTS)
        self._is_lost = bool(not is_in_view or share < self._lost_below or stays_doubtful)

    def _follow(self, image: np.ndarray, motion: CameraMotion, best: Peak, has_jumped: bool) -> None:
        """Nothing is learned in doubt, or whatever hides the target would take its place."""
        centre, size = self._appearance.fit(image, best.centre, self._size)
        latest = motion.velocity(self._centre, centre)
        self._velocity = np.zeros(2) if has_jumped else motion.faded(self._velocity, latest, VELOCITY_S)
        self._centre = centre
        self._size = np.minimum(size, self._frame).clip(LEAST_MODEL_PX)
        if not self._doubts:
            self._usual_score += 0.05 * (best.score - self._usual_score)
            self._usual_colour += 0.05 * (best.colour - self._usual_colour)
            self._appearance.learn(image, self._centre, self._size)
            self._age += 1
            if self._age % RIVAL_EVERY == 0:
                self._watch_for_rivals(image)

    def _watch_for_rivals(self, image: np.ndarray) -> None:
        """Once another of its colours and shape has been seen beside it, a match far away proves nothing."""
        if self._has_rivals:
            return
        for place in self._appearance.places_by_colour(image, self._size, SEARCHED):
            peak = self._appearance.look(image, place, self._size)
            is_alike = peak.colour > ALIKE_COLOUR * self._usual_colour and peak.score > RIVAL_SCORE
            self._has_rivals |= bool(is_alike and (np.abs(peak.centre - self._centre) > self._size).any())

    def _best(self, image: np.ndarray, places: list[np.ndarray]) -> Peak:
        peaks = (self._appearance.look(image, place, self._size) for place in places)
        return max(peaks, key=lambda peak: peak.score)

    def _search(self, image: np.ndarray) -> Peak:
        """Where the colours fit and, for a target that has none of its own, a few more places each frame."""
        places = self._appearance.places_by_colour(image, self._size, SEARCHED)
        places += islice(self._patrol, SEARCHED if self._is_lost else 0)
        return self._best(image, [self._best(image, places).centre])
