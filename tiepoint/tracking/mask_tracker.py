"""Follow a target's mask in a crop that its motion places, with a correlation filter as second opinion."""

import numpy as np

from tiepoint.core.frame import Frame
from tiepoint.core.pixels import inside, size_of
from tiepoint.tracking.boxes import (
    box_around,
    carried_along,
    centre_of,
    from_corners,
    moved,
    overlaps,
    to_corners,
    visible_part,
)
from tiepoint.tracking.crops import Crop
from tiepoint.tracking.filter_tracker import FilterTracker
from tiepoint.tracking.motion import CameraMotion, predictions
from tiepoint.tracking.results import Estimate
from tiepoint.tracking.sam import Sam
from tiepoint.tracking.segmenter import Segment, Segmenter
from tiepoint.tracking.settings import FilterSettings
from tiepoint.tracking.whereabouts import Whereabouts

LEAST_CROP_PX = 128  # Enlarged further, a crop is too blurred for the network.
SEARCH_ZOOMS = (1.0, 1.6, 2.5)
SEARCH_EVERY_S = 0.09  # For a target that the filter has lost too.
COAST_S = 0.65  # The time constant in which a lost target's velocity fades.
VELOCITY_S = 0.09
COURSE_S = 0.65
# The sureness of a mask that is learned from, that restarts the filter, and that ends a loss.
LEARNS_ABOVE = 0.5
RESTARTS_ABOVE = 0.7
RETURNS_ABOVE = 0.6
MOST_RESIZE = 2.0  # A lost target comes back within this factor of its size.
AGREES_ABOVE = 0.5  # The overlap of the two opinions.
FILTER_SURE = 0.5
MASK_SURE = 0.85
WELL_FITTED = 0.88
KEPT_MARGIN = 0.6  # Not all of it, since the parts that the mask missed may fold away.


class MaskTracker:
    """`fit` is how well the network's reading of the first image overlaps the given box.

    `reported` is its last box, and `own_xy` (N, 2) are the pixels of its last mask, if it had one.
    """

    def __init__(
        self, sam: Sam, image: np.ndarray, box: np.ndarray, settings: FilterSettings, masks: bool
    ) -> None:
        self._box = box = visible_part(box, image)
        self.reported = box
        self._settings = settings
        self._gives_masks = masks
        self._usual_size = box[2:]
        self.velocity = np.zeros(2)
        self._surprise = np.zeros(2)
        self._is_lost = False
        self._searches = 0
        self._searched_s = 0.0
        self._whereabouts = Whereabouts(box, size_of(image))
        self.filter = FilterTracker(image, box, settings)
        self._is_filter_unbroken = True
        self.segmenter = Segmenter(sam, image, self._crop(centre_of(box), image), box)
        self.own_xy: np.ndarray | None = self.segmenter.first.crop.places(self.segmenter.first.mask)
        # The given box may hold more than the mask does: thin legs, a mast, or room that the user wants.
        seen = self.segmenter.find_first(box).box
        self.fit = float(overlaps(seen, box))
        margins = (to_corners(box) - to_corners(seen)) / np.tile(seen[2:].clip(1), 2)
        self._margins = KEPT_MARGIN * margins.clip(-0.4, 0.4)

    def step(
        self,
        frame: Frame,
        motion: CameraMotion,
        taken: np.ndarray,
        second: Estimate,
        carried: np.ndarray | None,
    ) -> Estimate:
        """`second` is the filter's step in this frame. `carried` is where `reported` went, if known."""
        image = frame.image
        self.own_xy = None
        self._whereabouts.step(motion)
        self._searched_s += motion.clock.elapsed_s
        expected = (
            self._predict(motion) if carried is None else carried_along(self._box, self.reported, carried)
        )
        may_search = self._searched_s >= SEARCH_EVERY_S and not self._whereabouts.is_out_of_view
        if self._is_lost and second.lost and not may_search:
            return self._coast(expected, second, image, motion)
        segment = (self._search if self._is_lost else self._look)(image, expected, second)
        self._is_filter_unbroken &= not (second.lost or second.has_jumped)
        # A mask that swells while both cheap trackers hold the target has taken in a newcomer.
        is_held = carried is not None and overlaps(second.box, carried) > AGREES_ABOVE
        has_merged = is_held and not second.lost and self.segmenter.has_swollen(segment)
        if has_merged:
            self.segmenter.disown(segment, expected)
        if has_merged or (self._is_filter_unbroken and self._is_overruled(segment, second, image)):
            self._follow(second.box, expected, motion)
            self.reported = second.box
            return second
        if not self._is_target(segment, taken):
            return self._coast(expected, second, image, motion)
        has_jumped = self._is_lost
        self._follow(segment.box, expected, motion)
        box = self.reported = self._report(segment, second, image)
        self.own_xy = segment.crop.places(segment.mask)
        self._is_filter_unbroken |= bool(overlaps(second.box, box) > AGREES_ABOVE)
        if _sureness(segment) > LEARNS_ABOVE:
            self.segmenter.learn(segment)
            if second.lost or (
                _sureness(segment) > RESTARTS_ABOVE and overlaps(second.box, box) < AGREES_ABOVE
            ):
                self.filter.restart(image, box)
        mask = segment.crop.pasted(segment.mask, image) if self._gives_masks else None
        return Estimate(box, _sureness(segment), has_jumped=has_jumped, mask=mask)

    def skip(self, carried: np.ndarray, motion: CameraMotion) -> None:
        """Pass over a frame in which a cheap tracker took `reported` to `carried`."""
        box = carried_along(self._box, self.reported, carried)
        self._whereabouts.step(motion)
        self.segmenter.grow(box[2:].prod() / self._box[2:].prod())
        self._follow(box, box, motion)
        self.reported = carried

    def shift(self, right_px: float) -> None:
        self.reported = moved(self.reported, right_px)
        self._box = moved(self._box, right_px)
        self.filter.shift(right_px)
        self._whereabouts.shift(right_px)

    def _is_overruled(self, segment: Segment, second: Estimate, image: np.ndarray) -> bool:
        """A box that the first mask fitted badly may be a part, such as a head, whose mask tends to spread.

        For such a target, the filter beats a mask that fails, and a mediocre one that swells or strays.
        """
        if self.fit > WELL_FITTED or second.confidence < FILTER_SURE or _sureness(segment) > MASK_SURE:
            return False
        if _sureness(segment) < self._settings.lost_below:
            return True
        if overlaps(second.box, segment.box) > AGREES_ABOVE:
            return False
        has_swollen = segment.box[2:].prod() > second.box[2:].prod() / AGREES_ABOVE
        return bool(has_swollen or self.filter.score_of(image, segment.box) < second.confidence / 2)

    def _report(self, segment: Segment, second: Estimate, image: np.ndarray) -> np.ndarray:
        """The mask's bounds with their margins. The poorer the mask, the more an agreeing filter counts."""
        box = from_corners(to_corners(segment.box) + self._margins * np.tile(segment.box[2:], 2))
        if not second.lost and overlaps(box, second.box) > AGREES_ABOVE:
            box += min(2 * (1 - segment.candidate.quality), 0.5) * (second.box - box)
        return visible_part(box, image)

    def _coast(
        self, expected: np.ndarray, second: Estimate, image: np.ndarray, motion: CameraMotion
    ) -> Estimate:
        """Its place may leave the picture, so that it is right again when the camera turns back."""
        self._is_lost = True
        self.velocity = motion.faded(self.velocity, np.zeros(2), COAST_S)
        self._box = box_around(centre_of(expected), self._usual_size)
        nearest = box_around(centre_of(expected).clip(0, size_of(image)), self._usual_size)
        return Estimate(visible_part(nearest, image) if second.lost else second.box, 0.0, lost=True)

    def _predict(self, motion: CameraMotion) -> np.ndarray:
        centre = centre_of(self._box)
        if self._is_lost:
            return box_around(motion.ahead(centre, self.velocity), self._box[2:])
        return box_around(predictions(motion, centre, self._box[2:], self.velocity)[0], self._box[2:])

    def _crop(self, centre: np.ndarray, image: np.ndarray, zoom: float = 1.0) -> Crop:
        """About twice the target's size, and more for one whose moves are hard to predict."""
        size = self._usual_size + np.sqrt(self._usual_size.prod()) + 2 * self._surprise
        return Crop.around(centre, zoom * size.clip(LEAST_CROP_PX), image)

    def _look(self, image: np.ndarray, expected: np.ndarray, second: Estimate) -> Segment:
        """A second pass is made only where the first finds nothing, or cuts the target off."""
        segment = self.segmenter.find(image, self._crop(centre_of(expected), image), expected)
        if _sureness(segment) < self._settings.lost_below:
            if not second.lost and overlaps(second.box, expected) < 0.3:
                return self.segmenter.find(image, self._crop(centre_of(second.box), image), second.box)
            return self.segmenter.find(image, self._crop(centre_of(expected), image, 2), expected)
        if segment.crop.cuts_off(segment.mask, image):
            return self.segmenter.find(image, self._crop(centre_of(segment.box), image, 1.3), expected)
        return segment

    def _search(self, image: np.ndarray, expected: np.ndarray, second: Estimate) -> Segment:
        """By turns, ever wider round its course, and where the filter has found it."""
        self._searches += 1
        self._searched_s = 0.0
        if self._searches % 2 and not second.lost:
            return self.segmenter.find(image, self._crop(centre_of(second.box), image), second.box)
        zoom = SEARCH_ZOOMS[self._searches // 2 % len(SEARCH_ZOOMS) if self._searches % 2 else 0]
        return self.segmenter.find(image, self._crop(centre_of(expected), image, zoom), expected)

    def _is_target(self, segment: Segment, taken: np.ndarray) -> bool:
        """Finding it again takes more evidence than keeping it, and it may not leap onto another target."""
        if not segment.parts or _sureness(segment) < self._settings.lost_below / 2:
            return False
        if not self._whereabouts.admits(centre_of(segment.box)):
            return False
        if not self._is_lost:
            return bool(
                overlaps(segment.box, taken).max(initial=0) < 0.7 + overlaps(segment.box, self._box) / 2
            )
        resize = np.sqrt(segment.box[2:].prod() / self._usual_size.prod())
        is_free = not inside(centre_of(segment.box)[None], to_corners(taken)).any()
        return is_free and _sureness(segment) > RETURNS_ABOVE and 1 / MOST_RESIZE < resize < MOST_RESIZE

    def _follow(self, box: np.ndarray, expected: np.ndarray, motion: CameraMotion) -> None:
        centre = centre_of(box)
        if not self._is_lost:
            self.velocity = motion.faded(
                self.velocity, motion.velocity(centre_of(self._box), centre), VELOCITY_S
            )
            self.segmenter.course = motion.faded(self.segmenter.course, self.velocity, COURSE_S)
            self._surprise += 0.2 * (np.abs(centre - centre_of(expected)) - self._surprise)
        self._usual_size = np.maximum(box[2:], 0.9 * self._usual_size + 0.1 * box[2:])
        self._box = box
        self._is_lost = False
        self._searches = 0
        self._whereabouts.seen(box)


def _sureness(segment: Segment) -> float:
    """The overlap that the network expects, as far as it sees the target and the classifier agrees."""
    presence = 1 / (1 + np.exp(-segment.candidate.presence))
    return float(segment.candidate.quality * presence * np.clip(0.5 + segment.support, 0, 1))
