"""Follow a target's mask in a crop that its motion places, with a correlation filter as second opinion."""

import numpy as np

from tiepoint.core.frame import Frame
from tiepoint.core.pixels import inside
from tiepoint.tracking.boxes import (
    box_around,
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

LEAST_CROP_PX = 128  # Enlarged further, a crop is too blurred for the network.
SEARCH_ZOOMS = (1.0, 1.6, 2.5)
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
    """`fit` is how well the network's reading of the first image overlaps the given box."""

    def __init__(
        self, sam: Sam, image: np.ndarray, box: np.ndarray, settings: FilterSettings, masks: bool
    ) -> None:
        self._box = box = visible_part(box, image)
        self._settings = settings
        self._gives_masks = masks
        self._usual_size = box[2:]
        self._velocity = np.zeros(2)
        self._surprise = np.zeros(2)
        self._missed = 0
        self._filter = FilterTracker(image, box, settings)
        self._is_filter_unbroken = True
        self.segmenter = Segmenter(sam, image, self._crop(centre_of(box), image), box)
        # The given box may hold more than the mask does: thin legs, a mast, or room that the user wants.
        seen = self.segmenter.find(image, self.segmenter.first.crop, box).box
        self.fit = float(overlaps(seen, box))
        margins = (to_corners(box) - to_corners(seen)) / np.tile(seen[2:].clip(1), 2)
        self._margins = KEPT_MARGIN * margins.clip(-0.4, 0.4)

    def step(self, frame: Frame, motion: CameraMotion, taken: np.ndarray) -> Estimate:
        image = frame.image
        second = self._filter.step(frame, motion, taken)
        expected = self._predict(motion)
        segment = (
            self._search(image, expected, second) if self._missed else self._look(image, expected, second)
        )
        self._is_filter_unbroken &= not (second.lost or second.has_jumped)
        if self._is_filter_unbroken and self._is_overruled(segment, second, image):
            self._follow(second.box, expected, motion)
            return second
        if not self._is_target(segment, taken):
            self._coast(expected, frame)
            return Estimate(visible_part(self._box, image) if second.lost else second.box, 0.0, lost=True)
        has_jumped = self._missed > 0
        self._follow(segment.box, expected, motion)
        box = self._report(segment, second, image)
        self._is_filter_unbroken |= bool(overlaps(second.box, box) > AGREES_ABOVE)
        if _sureness(segment) > LEARNS_ABOVE:
            self.segmenter.learn(segment)
            if second.lost or (
                _sureness(segment) > RESTARTS_ABOVE and overlaps(second.box, box) < AGREES_ABOVE
            ):
                self._filter.restart(image, box)
        mask = segment.crop.pasted(segment.mask, image) if self._gives_masks else None
        return Estimate(box, _sureness(segment), has_jumped=has_jumped, mask=mask)

    def shift(self, right_px: float) -> None:
        self._box = moved(self._box, right_px)
        self._filter.shift(right_px)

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
        return bool(has_swollen or self._filter.score_of(image, segment.box) < second.confidence / 2)

    def _report(self, segment: Segment, second: Estimate, image: np.ndarray) -> np.ndarray:
        """The mask's bounds with their margins. The poorer the mask, the more an agreeing filter counts."""
        box = from_corners(to_corners(segment.box) + self._margins * np.tile(segment.box[2:], 2))
        if not second.lost and overlaps(box, second.box) > AGREES_ABOVE:
            box += min(2 * (1 - segment.candidate.quality), 0.5) * (second.box - box)
        return visible_part(box, image)

    def _coast(self, expected: np.ndarray, frame: Frame) -> None:
        self._missed += 1
        self._velocity *= 0.95
        self._box = box_around(centre_of(expected).clip(0, frame.size), self._usual_size)

    def _predict(self, motion: CameraMotion) -> np.ndarray:
        centre = centre_of(self._box)
        if self._missed:
            return box_around(motion.ahead(centre, self._velocity), self._box[2:])
        return box_around(predictions(motion, centre, self._box[2:], self._velocity)[0], self._box[2:])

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
        if self._missed % 2 and not second.lost:
            return self.segmenter.find(image, self._crop(centre_of(second.box), image), second.box)
        zoom = SEARCH_ZOOMS[self._missed // 2 % len(SEARCH_ZOOMS) if self._missed % 2 else 0]
        return self.segmenter.find(image, self._crop(centre_of(expected), image, zoom), expected)

    def _is_target(self, segment: Segment, taken: np.ndarray) -> bool:
        """Finding it again takes more evidence than keeping it, and it may not leap onto another target."""
        if not segment.parts or _sureness(segment) < self._settings.lost_below / 2:
            return False
        if not self._missed:
            return bool(
                overlaps(segment.box, taken).max(initial=0) < 0.7 + overlaps(segment.box, self._box) / 2
            )
        resize = np.sqrt(segment.box[2:].prod() / self._usual_size.prod())
        is_free = not inside(centre_of(segment.box)[None], to_corners(taken)).any()
        return is_free and _sureness(segment) > RETURNS_ABOVE and 1 / MOST_RESIZE < resize < MOST_RESIZE

    def _follow(self, box: np.ndarray, expected: np.ndarray, motion: CameraMotion) -> None:
        centre = centre_of(box)
        if not self._missed:
            self._velocity += 0.3 * (motion.velocity(centre_of(self._box), centre) - self._velocity)
            self.segmenter.course += 0.05 * (self._velocity - self.segmenter.course)
            self._surprise += 0.2 * (np.abs(centre - centre_of(expected)) - self._surprise)
        self._usual_size = np.maximum(box[2:], 0.9 * self._usual_size + 0.1 * box[2:])
        self._box = box
        self._missed = 0


def _sureness(segment: Segment) -> float:
    """The overlap that the network expects, as far as it sees the target and the classifier agrees."""
    presence = 1 / (1 + np.exp(-segment.candidate.presence))
    return float(segment.candidate.quality * presence * np.clip(0.5 + segment.support, 0, 1))
