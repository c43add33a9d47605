"""The target's look against its background: where it is near a guess, and how large."""

from dataclasses import dataclass

import cv2
import numpy as np

from tiepoint.tracking.cells import CELL, cell_features
from tiepoint.tracking.colours import Colours
from tiepoint.tracking.correlation import TARGET_CELLS, WINDOW_CELLS, CorrelationFilter

SIDE = WINDOW_CELLS * CELL
TARGET = TARGET_CELLS * CELL
SHAPE_RATE = 0.02
COLOUR_RATE = 0.04
COLOUR_SHARE = 0.3
STRETCH = 0.1
OUTLINE_RATE = 0.3
SETTLING_RATE = 0.03

_OFFSETS = np.abs(np.arange(SIDE, dtype=np.float32) - (SIDE - 1) / 2) / TARGET
_CORE = (np.hypot(_OFFSETS, _OFFSETS[:, None]) <= 0.5).view(np.uint8)
_AROUND = (np.maximum(_OFFSETS, _OFFSETS[:, None]) > 0.6).view(np.uint8)
_FADE = np.outer(*[(2 - 2 * _OFFSETS).clip(0, 1)] * 2)
_NEARNESS = np.outer(*[np.hanning(WINDOW_CELLS + 1)[:-1]] * 2)


@dataclass(frozen=True)
class Peak:
    """`colour` is by how much more the target's colours fill a box there than the window round it."""

    centre: np.ndarray
    score: float
    colour: float


@dataclass(frozen=True)
class _Outline:
    """The middle and the spread of the target's colours, in box sizes, and how well they stand out."""

    offset: np.ndarray
    spread: np.ndarray
    trust: float


class Appearance:
    def __init__(self, image: np.ndarray, centre: np.ndarray, size: np.ndarray) -> None:
        window = _cut(image, centre, size)
        self._colours = Colours()
        self._colours.learn(window, _CORE, _AROUND, 1)
        self._filter = CorrelationFilter(self._features(window))
        self._first_outline = self._outline(window)
        self._usual_size = size
        self._stretch_bias = self._best_stretch(
            image, centre, size
        )  # What it asks for when the box is right.

    def learn(self, image: np.ndarray, centre: np.ndarray, size: np.ndarray) -> None:
        window = _cut(image, centre, size)
        self._colours.learn(window, _CORE, _AROUND, COLOUR_RATE)
        self._filter.learn(self._features(window), SHAPE_RATE)
        self._usual_size = self._usual_size * (size / self._usual_size) ** (SETTLING_RATE / 8)

    def look(self, image: np.ndarray, guess: np.ndarray, size: np.ndarray) -> Peak:
        """The best place within about the target's own size of the guess."""
        window = _cut(image, guess, size)
        likelihood = self._colours.likelihood(window)
        shape = self._filter.respond(cell_features(window, likelihood))
        colour = cv2.blur(
            cv2.resize(likelihood, shape.shape, interpolation=cv2.INTER_AREA), (TARGET_CELLS,) * 2
        )
        scores = (1 - COLOUR_SHARE) * shape + COLOUR_SHARE * colour * _NEARNESS
        column, row = np.add(cv2.minMaxLoc(scores[1:-1, 1:-1])[3], 1)
        across, across_gain = _summit(*scores[row, column - 1 : column + 2])
        down, down_gain = _summit(*scores[row - 1 : row + 2, column])
        shift = np.array([column + across, row + down]) - WINDOW_CELLS // 2
        score = float(scores[row, column] + across_gain + down_gain)
        return Peak(guess + shift * size / TARGET_CELLS, score, float(colour[row, column] - colour.mean()))

    def places_by_colour(self, image: np.ndarray, size: np.ndarray, count: int) -> list[np.ndarray]:
        """Where in the whole image a patch of the target's size and colours stands out most."""
        small = np.ceil(np.minimum(8 / size, 1) * image.shape[1::-1]).astype(int)
        likelihood = self._colours.likelihood(cv2.resize(image, small.tolist()))
        contrast = cv2.blur(likelihood, (7, 7)) - cv2.blur(likelihood, (17, 17))
        places = []
        for _ in range(count):
            place = cv2.minMaxLoc(contrast)[3]
            cv2.circle(contrast, place, 8, -1, -1)
            places.append(np.add(place, 0.5) * image.shape[1::-1] / small)
        return places

    def fit(self, image: np.ndarray, centre: np.ndarray, size: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """A centre and size moved toward what the filter likes best, and toward the colours' outline."""
        best = self._best_stretch(image, centre, size) - self._stretch_bias
        growth = (best + best.mean()) * STRETCH / 4
        now = self._outline(_cut(image, centre, size))
        first = self._first_outline
        rate = OUTLINE_RATE * min(now.trust, first.trust)
        growth += rate * np.log(now.spread / first.spread).clip(-0.4, 0.4)
        # Both cues prefer a part of the target to the whole, so a box left to them would shrink.
        growth += SETTLING_RATE * np.log(self._usual_size / size).clip(-0.1, 0.4)
        return centre + rate * (now.offset - first.offset) * size, size * np.exp(growth)

    def _best_stretch(self, image: np.ndarray, centre: np.ndarray, size: np.ndarray) -> np.ndarray:
        """Along x and y, from -1 to 1."""

        def score(stretch: np.ndarray) -> float:
            return self._filter.score(
                self._features(_cut(image, centre, size * np.exp(stretch), TARGET + 2 * CELL))
            )

        same = score(np.zeros(2))
        return np.clip([_summit(score(-axis), same, score(axis))[0] for axis in np.eye(2) * STRETCH], -1, 1)

    def _features(self, window: np.ndarray) -> np.ndarray:
        return cell_features(window, self._colours.likelihood(window))

    def _outline(self, window: np.ndarray) -> _Outline:
        mass = (cv2.GaussianBlur(self._colours.likelihood(window), (0, 0), 1.2) - 0.5).clip(0)
        moments = cv2.moments(mass * _FADE)
        if moments["m00"] < 0.02 * TARGET**2:
            return _Outline(np.zeros(2), np.ones(2), 0)
        middle, variance = np.array(
            [[moments[n] for n in pair] for pair in (("m10", "m01"), ("mu20", "mu02"))]
        )
        purity = float(mass[_AROUND == 0].sum() / mass.sum())
        spread = np.sqrt(variance / moments["m00"] + 1)
        trust = min(max((purity - 0.5) / 0.3, 0), 1)
        return _Outline((middle / moments["m00"] - (SIDE - 1) / 2) / TARGET, spread / TARGET, trust)


def _summit(before: float, middle: float, after: float) -> tuple[float, float]:
    """Where a parabola through three values peaks, and by how much it exceeds the middle one there."""
    place = min(max((after - before) / (2 * max(2 * middle - before - after, 1e-3)), -1), 1)
    return place, place * (after - before) / 4


def _cut(image: np.ndarray, centre: np.ndarray, size: np.ndarray, side: int = SIDE) -> np.ndarray:
    """The window in which a box of `size` is a square. A large one is sampled finer and then averaged."""
    finer = 2 if size.max() > 1.5 * TARGET else 1
    step = size / (TARGET * finer)
    image_from_window = np.column_stack([np.diag(step), centre - step * (side * finer - 1) / 2])
    flags = cv2.INTER_LINEAR | cv2.WARP_INVERSE_MAP
    window = cv2.warpAffine(
        image, image_from_window, (side * finer,) * 2, flags=flags, borderMode=cv2.BORDER_REPLICATE
    )
    return cv2.resize(window, (side, side), interpolation=cv2.INTER_AREA)
