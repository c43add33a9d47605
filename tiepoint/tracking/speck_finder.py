"""Birds too small for a detector: specks that last, and that travel against the background."""

from collections import Counter
from dataclasses import dataclass
from math import dist
from typing import Self

import cv2
import numpy as np

from tiepoint.core.detections import Detections
from tiepoint.core.keypoints import to_grey
from tiepoint.core.pixels import inside
from tiepoint.detectors.association import MISSED, AssociationSettings, Associator
from tiepoint.tracking.boxes import box_around, from_corners, to_corners
from tiepoint.tracking.motion import CameraMotion
from tiepoint.tracking.settings import FindSettings
from tiepoint.tracking.specks import FAINTEST, Specks, confidence_of, find_specks
from tiepoint.tracking.tracklets import Tracklet

BIRD = "bird"
LEAST_HITS = 8
LEAST_TRAVEL_PX = 6.0
CAMERA_DOUBT = 0.15  # Parallax and the lens move still things by this share of the camera's own shift.
MOST_CREDIT = 4.0
SAME_PLACE_PX = 2.0
PATCH = (49, 49)
TEXTURE = 2.0  # Grey levels.
TEXTURED_SHARE = 0.15


@dataclass(eq=False)
class _Trial:
    """A speck until it has flown. It was first at `first_xy`, and that background is now at `anchor_xy`."""

    tracklet: Tracklet
    first_xy: np.ndarray
    anchor_xy: np.ndarray
    first_patch: np.ndarray
    salience: float = 0.0
    has_flown: bool = False

    @classmethod
    def at(cls, grey: np.ndarray, xy: np.ndarray) -> Self:
        return cls(Tracklet(votes=Counter([BIRD])), xy, xy, _patch(grey, xy))


class SpeckFinder:
    def __init__(self, settings: FindSettings) -> None:
        self._salience = settings.speck_salience
        self._associator = Associator(
            AssociationSettings(
                start_score=float(confidence_of(settings.speck_salience / 3)),
                patience_s=1 / 3,
                trial_hits=5,
                box_spread=0.15,
                speed_spread=18,
                acceleration_spread=13,
                turn_spread=0,
            )
        )
        self._trials: dict[int, _Trial] = {}

    def step(
        self, image: np.ndarray, number: int, motion: CameraMotion, taken: np.ndarray
    ) -> list[tuple[Tracklet, np.ndarray]]:
        """The live tracklets that have flown, each with its box now. Specks in `taken` boxes are left out."""
        grey = to_grey(image)
        specks = find_specks(grey, FAINTEST)
        specks = specks[inside(specks.xy, to_corners(taken)).sum(axis=1) == 0]
        boxes = box_around(specks.xy, specks.sizes)
        found = Detections(to_corners(boxes), confidence_of(specks.salience), np.full(len(specks), BIRD))
        live = self._associator.step(motion.clock.time_s or 0.0, found, motion.new_from_old)
        for trial in self._trials.values():
            trial.anchor_xy = motion.carried(trial.anchor_xy)
        trials = {}
        reported = []
        for key, row, box in zip(
            live.ids.tolist(), live.rows.tolist(), from_corners(live.boxes), strict=True
        ):
            trial = self._trials.get(key) or _Trial.at(grey, specks.xy[row])
            if row != MISSED:
                if not trial.has_flown and self._has_travelled(trial, specks[row]):
                    trial.has_flown = _has_left_its_place(trial, grey, specks, row)
                    trial = trial if trial.has_flown else _Trial.at(grey, specks.xy[row])
                trial.tracklet.add(number, boxes[row], float(found.scores[row]))
            if trial.has_flown:
                reported.append((trial.tracklet, box if row == MISSED else boxes[row]))
            trials[key] = trial
        self._trials = trials
        return reported

    def _has_travelled(self, trial: _Trial, speck: Specks) -> bool:
        """A twig sways about its anchor, and dust on the lens stays put in the image."""
        hits = len(trial.tracklet.sightings) + 1
        trial.salience += (float(speck.salience) - trial.salience) / min(hits, 2 * LEAST_HITS)
        size = speck.sizes.max()
        needed = max(LEAST_TRAVEL_PX, size) + CAMERA_DOUBT * dist(trial.anchor_xy, trial.first_xy)
        travel = min(dist(speck.xy, trial.anchor_xy) / needed, 2 * dist(speck.xy, trial.first_xy) / size)
        # A long flight makes up for faintness, such as that of a bird among others.
        evidence = trial.salience * np.sqrt(min(travel, hits / LEAST_HITS, MOST_CREDIT))
        return bool(travel > 1 and hits >= LEAST_HITS and evidence >= self._salience)


def _has_left_its_place(trial: _Trial, grey: np.ndarray, specks: Specks, row: int) -> bool:
    """Two checks on the travel, which a track's hop or a wrong estimate of the camera's motion can fake.

    No speck is still where it started, and the texture round it has not come along.
    """
    if (np.linalg.norm(specks.xy - trial.anchor_xy, axis=1) < SAME_PLACE_PX).any():
        return False
    is_around = cv2.circle(
        np.ones(PATCH, np.uint8), np.array(PATCH) // 2, int(specks.sizes[row].max()), 0, -1
    )
    before, along, left_behind = (
        is_around * (patch - cv2.blur(patch, (7, 7))).clip(-2 * TEXTURE, 2 * TEXTURE)
        for patch in np.array(
            [trial.first_patch, _patch(grey, specks.xy[row]), _patch(grey, trial.anchor_xy)]
        )
    )
    is_textured = (np.abs(before) > TEXTURE).mean() > TEXTURED_SHARE
    fit_along, fit_behind = (
        cv2.matchTemplate(each, before, cv2.TM_CCOEFF_NORMED).item() for each in (along, left_behind)
    )
    return not (is_textured and fit_along > max(0.4, fit_behind))


def _patch(grey: np.ndarray, xy: np.ndarray) -> np.ndarray:
    return cv2.getRectSubPix(grey, PATCH, xy.tolist(), patchType=cv2.CV_32F)
