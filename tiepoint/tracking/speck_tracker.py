"""Follow a target of a few pixels, which has a place, a shade and a course, but no shape."""

from typing import Self

import numpy as np

from tiepoint.core.frame import Frame
from tiepoint.core.keypoints import to_grey
from tiepoint.core.pixels import inside
from tiepoint.tracking.boxes import box_around, centre_of, moved, to_corners, visible_part
from tiepoint.tracking.motion import CameraMotion
from tiepoint.tracking.results import Estimate
from tiepoint.tracking.specks import FAINTEST, Specks, confidence_of, find_specks

LARGEST_PX = 20  # A larger spot has a shape to follow.
LARGEST_BOX_PX = 64
# By the box's length: in a tiny one any spot is the target, but in a large one it must stand alone.
LEAST_SALIENCE = ((16, 40), (FAINTEST, 8.0))
PLAIN = 0.4  # A box whose pixels vary by less than this share of a speck's contrast holds nothing else.
MARGIN_PX = 32  # Round the search, for measuring clutter.
LEVELS = 3
GATE = 14.0
FLIP_COST = 5.0  # A gull is brighter than the sky or darker, as it turns.
OTHERS_STEP_PX = 4.0  # A speck this near to where another was seen beside the target is that other.
LONGEST_COAST_S = 2.0
WANDER_PX_S = 9.0  # How fast the doubt about an unseen speck's place grows.
SPEED_DOUBT = 0.15
SURE_S = 1 / 30  # Up to this interval, its usual error covers what it does between frames.


class SpeckTracker:
    """Its box keeps the given size, and is centred on the speck, unless it was drawn well to one side."""

    def __init__(self, speck: Specks, box: np.ndarray) -> None:
        self._xy = speck.xy
        self._size = box[2:]
        aside = centre_of(box) - speck.xy
        is_aside = (np.abs(aside) > np.maximum(self._size / 4, LARGEST_PX / 4)).any()
        self._offset = aside if is_aside else np.zeros(2)
        self._contrast = float(speck.contrast)
        self._velocity = np.zeros(2)
        self._spread_px = 4.0
        self._hits = 0
        self._unseen_s = 0.0
        self._is_lost = False
        self._others = np.empty((0, 2))

    @classmethod
    def of(cls, image: np.ndarray, box: np.ndarray) -> Self | None:
        """None unless the box holds a speck."""
        if box[2:].max() > LARGEST_BOX_PX:
            return None
        specks = _specks_near(image, centre_of(box), box[2:].max())
        specks = specks[inside(specks.xy, to_corners(box[None]))[:, 0]]
        if not len(specks):
            return None
        off_centre = np.square((specks.xy - centre_of(box)) / box[2:]).sum(axis=1)
        speck = specks[int(np.argmax(specks.salience * np.exp(-6 * off_centre)))]
        is_alone = speck.salience >= np.interp(box[2:].max(), *LEAST_SALIENCE)
        x, y, width, height = np.rint(visible_part(box, image)).astype(int)
        is_all_there_is = to_grey(image[y : y + height, x : x + width]).std() < PLAIN * abs(speck.contrast)
        return cls(speck, box) if (is_alone or is_all_there_is) and speck.sizes.max() <= LARGEST_PX else None

    def step(self, frame: Frame, motion: CameraMotion, taken: np.ndarray) -> Estimate:
        """The likeliest speck near the predicted place. The search widens while there is none."""
        self._unseen_s += motion.clock.elapsed_s
        guess = motion.ahead(self._xy, self._velocity * (self._unseen_s <= LONGEST_COAST_S))
        blind_s = np.clip(self._unseen_s - SURE_S, 0, LONGEST_COAST_S)
        spread_px = self._spread_px + blind_s * (WANDER_PX_S + SPEED_DOUBT * np.hypot(*self._velocity))
        specks = _specks_near(frame.image, guess, 4 * spread_px + 16)
        others = np.vstack([motion.carried(self._others), centre_of(taken)])
        to_others = np.linalg.norm(specks.xy[:, None] - others, axis=2).min(axis=1, initial=np.inf)
        distances = np.linalg.norm(specks.xy - guess, axis=1)
        is_other = to_others < np.minimum(distances, OTHERS_STEP_PX)
        costs = np.where(is_other, GATE, self._costs(specks, distances, spread_px))
        if costs.min(initial=GATE) >= GATE:
            self._is_lost = True
            self._xy = guess.clip(0, np.subtract(frame.size, 1))
            self._others = specks.xy[is_other]
            return Estimate(self._box, 0.0, lost=True)
        speck = specks[int(costs.argmin())]
        self._others = np.delete(specks.xy, costs.argmin(), axis=0)
        error = speck.xy - guess
        has_jumped = self._is_lost
        self._hits += 1
        self._velocity += max(0.25, 1 / self._hits) * error / (self._unseen_s or np.inf)
        self._spread_px += 0.2 * (1.5 + min(np.hypot(*error), 6) - self._spread_px)
        strength = 0.9 * abs(self._contrast) + 0.1 * abs(speck.contrast)
        self._contrast = float(np.copysign(strength, speck.contrast))
        self._xy = speck.xy
        self._unseen_s = 0.0
        self._is_lost = False
        confidence = float(confidence_of(speck.salience))
        return Estimate(self._box, confidence, has_jumped=has_jumped)

    @property
    def _box(self) -> np.ndarray:
        return box_around(self._xy + self._offset, self._size)

    def shift(self, right_px: float) -> None:
        self._xy = moved(self._xy, right_px)
        self._others = moved(self._others, right_px)

    def _costs(self, specks: Specks, distances: np.ndarray, spread_px: float) -> np.ndarray:
        """Twice the negative log likelihood of each speck's being the target.

        A jolt of the camera or a beat of the wings is rare but large, so both errors have heavy tails.
        """
        place = 5 * np.log1p(np.square(distances / spread_px) / 3) + np.log(spread_px / self._spread_px)
        ratios = specks.contrast / self._contrast
        shade = 2.5 * np.log1p(np.square(np.log(np.abs(ratios)) / 0.5)) + FLIP_COST * (ratios < 0)
        return place + shade + 6 * (1 - confidence_of(specks.salience))


def _specks_near(image: np.ndarray, xy: np.ndarray, reach_px: float) -> Specks:
    start = np.maximum(xy - reach_px - MARGIN_PX, 0).astype(int) // 2**LEVELS * 2**LEVELS
    stop = np.maximum(xy + reach_px + MARGIN_PX, 1).astype(int)
    window = image[start[1] : stop[1], start[0] : stop[0]]
    specks = find_specks(to_grey(window) if window.size else np.empty((0, 0)), FAINTEST, LEVELS)
    specks = Specks(specks.xy + start, specks.sizes, specks.contrast, specks.salience)
    return specks[np.linalg.norm(specks.xy - xy, axis=1) <= reach_px]
