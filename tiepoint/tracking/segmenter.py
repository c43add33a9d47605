"""One target's mask in any crop: SAM 2.1 with its memories, checked by a classifier."""

from collections import deque
from dataclasses import dataclass, replace

import cv2
import numpy as np

from tiepoint.core.pixels import disc
from tiepoint.tracking.boxes import centre_of, overlaps, to_corners
from tiepoint.tracking.classifier import Classifier, cell_vectors
from tiepoint.tracking.crops import Crop
from tiepoint.tracking.sam import FINE_SIDE, SIDE, Candidate, Features, Sam

MEMORY_AGES = (1, 6, 18)  # Spread out, so that a few bad frames do not fill the memory.
# A first mask that overlaps the given box less, or is expected to be worse, is made again more finely.
GOOD_FIT = 0.85
GOOD_QUALITY = 0.92
MOTION_WEIGHT = 0.25  # Of a mask's overlap with the expected box, beside its quality.
STRAY_SHARE = 0.1  # A separate part under this share of the largest is noise.
MOST_AREA_CHANGE = 1.4
SWOLLEN = 1.8
AREA_RATE = 0.08
CLEAR_QUALITY = 0.93  # A mask this good that grows is a target that comes nearer.
WHOLE_WEIGHT = 0.4  # Of the share of its usual area that it has.
# By the share of its usual area that a mask lacks: the logits gained where the classifier sees the target.
RECALL = ((0.0, 0.2), (1.5, 6.0))
FOREIGN_RADIUS = 4
CLAIM_WEIGHT = 6.0  # Among parts that separate: of a part's score, and of its lead along the course.
SLOWEST = 0.3  # In its own sizes a second: a slower target has no course.
TOUCHING = np.ones((7, 7), np.uint8)
MOST_SPLIT = 1.25  # Parts that spread over more than this times the target's size are not one thing.


@dataclass(frozen=True)
class Segment:
    """A mask (SIDE, SIDE) in a crop, with its bounds in the image.

    `support` is the classifier's mean score over what the network proposed, from -1 to 1.
    """

    crop: Crop
    features: Features
    vectors: np.ndarray
    candidate: Candidate
    mask: np.ndarray
    box: np.ndarray
    parts: int
    support: float = 1.0

    @property
    def area(self) -> float:
        """In the image's pixels."""
        return max(float(self.mask.mean() * self.crop.size.prod()), 1.0)


class Segmenter:
    """Learns what `box` holds in the `crop` of `image`. `first` is that segment.

    The caller keeps `course` at the target's long-run velocity, in pixels a second.
    """

    def __init__(self, sam: Sam, image: np.ndarray, crop: Crop, box: np.ndarray) -> None:
        self._sam = sam
        self.course = np.zeros(2)
        corners = crop.inward(to_corners(box).reshape(2, 2))
        window = _window(crop, box)

        def merit(candidate: Candidate) -> float:
            """A user who draws a box means all that fills it, and not one part."""
            mask = _merged(_parts(candidate.logits > 0))
            fill = (mask & window).sum() / max(window.sum(), 1)
            return overlaps(crop.box_of(mask), box) + (candidate.quality + min(fill, 0.6)) / 2

        def reading(features: Features) -> Candidate:
            readings = sam.prompt(features, corners)
            union = replace(readings[0], logits=np.max([each.logits for each in readings], axis=0))
            return max([*readings, replace(union, quality=union.quality - 0.15)], key=merit)

        features, vectors = self._encode(image, crop)
        best = reading(features)
        if (
            overlaps(crop.box_of(_merged(_parts(best.logits > 0))), box) < GOOD_FIT
            or best.quality < GOOD_QUALITY
        ):
            best = reading(sam.encode(crop.cut(image, FINE_SIDE)))
        parts = _parts((best.logits > 0) & window)
        mask = _merged(parts)
        self.first = Segment(crop, features, vectors, best, mask, crop.box_of(mask), len(parts))
        self._whole_size = self.first.box[2:]
        self._usual_area = self.first.area
        self._first_memory = sam.remember(features, mask, best.pointer)
        self._memories = deque([self._first_memory] * max(MEMORY_AGES), max(MEMORY_AGES))
        self._classifier = Classifier(vectors, mask)

    def find(self, image: np.ndarray, crop: Crop, expected: np.ndarray) -> Segment:
        """The best of the network's masks, given the box that the target's motion leads one to expect."""
        return self._find(crop, *self._encode(image, crop), expected)

    def find_first(self, expected: np.ndarray) -> Segment:
        """As `find` would, in the crop that it learned from."""
        return self._find(self.first.crop, self.first.features, self.first.vectors, expected)

    def _find(self, crop: Crop, features: Features, vectors: np.ndarray, expected: np.ndarray) -> Segment:
        scores = self._classifier.scores(vectors)
        memories = [self._first_memory, *(self._memories[age - 1] for age in MEMORY_AGES)]
        segments = []
        for candidate in self._sam.propagate(features, memories):
            missing = 1 - (candidate.logits > 0).mean() * crop.size.prod() / self._usual_area
            proposed = candidate.logits + np.interp(missing, *RECALL) * scores.clip(0, 1) > 0
            parts = self._belonging(_parts(_without_foreign(proposed, scores)), vectors, crop, expected)
            mask = _merged(parts)
            support = float(scores[proposed].mean()) if parts else -1.0
            segments.append(
                Segment(crop, features, vectors, candidate, mask, crop.box_of(mask), len(parts), support)
            )
        return max(segments, key=lambda each: self._merit(each, expected))

    def _merit(self, segment: Segment, expected: np.ndarray) -> float:
        """The network is surest of a plain part, such as a wheel, so the whole needs a bonus."""
        wholeness = min(segment.area / self._usual_area, 1, 1.2 * self._usual_area / segment.area)
        return (
            segment.candidate.quality
            + MOTION_WEIGHT * overlaps(segment.box, expected)
            + WHOLE_WEIGHT * wholeness
        )

    def grow(self, area_ratio: float) -> None:
        self._usual_area *= area_ratio
        self._whole_size = self._whole_size * np.sqrt(area_ratio)

    def has_swollen(self, segment: Segment) -> bool:
        return segment.area > SWOLLEN * self._usual_area

    def disown(self, segment: Segment, box: np.ndarray) -> None:
        """Learn that what the mask holds outside `box` is a neighbour."""
        window = _window(segment.crop, box)
        self._classifier.learn(segment.vectors, segment.mask & window, ~window)
        self._classifier.solve()

    def learn(self, segment: Segment) -> None:
        """A mask that suddenly shrinks is partly hidden, and one that swells holds a neighbour: both wait."""
        change = segment.area / self._usual_area
        is_clear_growth = change > 1 and segment.candidate.quality > CLEAR_QUALITY
        self._usual_area *= change ** (0.5 if is_clear_growth else AREA_RATE)
        if not 1 / MOST_AREA_CHANGE < change < MOST_AREA_CHANGE:
            return
        self._memories.appendleft(
            self._sam.remember(segment.features, segment.mask, segment.candidate.pointer)
        )
        self._classifier.learn(segment.vectors, segment.mask, ~segment.mask & (segment.candidate.logits < 0))
        if segment.parts == 1:
            self._whole_size = np.maximum(segment.box[2:], 0.9 * self._whole_size + 0.1 * segment.box[2:])

    def _encode(self, image: np.ndarray, crop: Crop) -> tuple[Features, np.ndarray]:
        pixels = crop.cut(image)
        features = self._sam.encode(pixels)
        return features, cell_vectors(features, pixels)

    def _belonging(
        self, parts: list[np.ndarray], vectors: np.ndarray, crop: Crop, expected: np.ndarray
    ) -> list[np.ndarray]:
        """A post splits a target without spreading it. A neighbour that leaves the mask spreads it."""
        has_spread = (crop.box_of(_merged(parts))[2:] > MOST_SPLIT * self._whole_size).any()
        if len(parts) < 2 or self.first.parts > 1 or not has_spread:
            return parts
        scores = self._classifier.scores(vectors, earlier=True)
        size = np.sqrt(self._usual_area)
        heading = self.course / (np.linalg.norm(self.course) + SLOWEST * size)

        def claim(part: np.ndarray) -> float:
            prior = part.sum() * (0.1 + overlaps(crop.box_of(part), expected))
            lead = (centre_of(crop.box_of(part)) - centre_of(expected)) @ heading / size
            return np.log(prior) + CLAIM_WEIGHT * (scores[part].mean() + lead)

        return [max(parts, key=claim)]


def object_at(sam: Sam, image: np.ndarray, point: np.ndarray) -> np.ndarray:
    """The box of what lies at a point. Of the network's likely readings, the whole is preferred to a part."""
    crop = Crop.around(point, np.full(2, 1.25 * min(image.shape[:2])), image)
    readings = sam.prompt(sam.encode(crop.cut(image, FINE_SIDE)), crop.inward(point[None]))
    things = [each for each in readings if (each.logits > 0).mean() < 0.4] or readings
    likely = [each for each in things if each.quality > max(other.quality for other in things) - 0.05]
    return crop.box_of(_merged(_parts(max(likely, key=lambda each: (each.logits > 0).sum()).logits > 0)))


def _window(crop: Crop, box: np.ndarray) -> np.ndarray:
    """A box of the image, as a mask of the crop."""
    (left, top), (right, bottom) = (
        np.rint(crop.inward(to_corners(box).reshape(2, 2)) + 0.5).astype(int).clip(0)
    )
    window = np.zeros((SIDE, SIDE), bool)
    window[top:bottom, left:right] = True
    return window


def _without_foreign(proposed: np.ndarray, scores: np.ndarray) -> np.ndarray:
    """Only solid patches go. The classifier is too coarse to judge a leg or a wing's tip."""
    doubted = (proposed & (scores < 0)).view(np.uint8)
    solid = cv2.dilate(cv2.erode(doubted, disc(FOREIGN_RADIUS)), disc(3 * FOREIGN_RADIUS))
    return proposed & ~(doubted & solid).view(bool)


def _parts(mask: np.ndarray) -> list[np.ndarray]:
    count, labels = cv2.connectedComponents(cv2.dilate(mask.view(np.uint8), TOUCHING))
    areas = np.bincount(labels[mask], minlength=count)
    return [mask & (labels == part) for part in range(1, count) if areas[part] >= STRAY_SHARE * areas.max()]


def _merged(parts: list[np.ndarray]) -> np.ndarray:
    return np.any([np.zeros((SIDE, SIDE), bool), *parts], axis=0)
