"""Targets too small for a detector: specks that last, fly against their surroundings, and are no snow."""

from collections import Counter
from math import dist

import numpy as np

from tiepoint.core.detections import Detections
from tiepoint.core.pixels import size_of
from tiepoint.core.turn import across_cut
from tiepoint.detectors.association import MISSED, AssociationSettings, Associator, Identities
from tiepoint.tracking.boxes import box_around, centre_of, from_corners, moved, to_corners
from tiepoint.tracking.fields import are_falling
from tiepoint.tracking.motion import CameraMotion
from tiepoint.tracking.settings import FindSettings
from tiepoint.tracking.specks import Specks, confidence_of
from tiepoint.tracking.surroundings import Surroundings
from tiepoint.tracking.tracklets import BIRD, UNKNOWN, Tracklet
from tiepoint.tracking.wingbeat import Wingbeat

LEAST_HITS = 8
SNOW_HITS = 20  # Among flakes, a track can hop from one to the next for a while.
COURSE_HITS = 4  # After this many sightings a speck's velocity is known.
LEAST_TRAVEL_PX = 6.0
CAMERA_DOUBT = 0.15  # Parallax and the lens move still things by this share of the camera's own shift.
MOST_CREDIT = 4.0
SAME_PLACE_PX = 2.0
SURE_BEATS = 30.0  # With this much evidence of wingbeat, no more is gathered.


class _Trial:
    """A speck and the evidence on it. It began at `first_xy`, and that background is now at `anchor_xy`."""

    def __init__(self, xy: np.ndarray) -> None:
        self.tracklet = Tracklet()
        self.xy = self.first_xy = self.anchor_xy = xy
        self.surroundings: Surroundings | None = None
        self.wingbeat = Wingbeat()
        self.hits = 0
        self.salience = 0.0
        self.falling = 0
        """Sightings as part of a falling field, less those as no part of one."""
        self.has_flown = False

    @property
    def is_free(self) -> bool:
        return self.surroundings is not None and self.surroundings.are_left_behind

    def see(self, speck: Specks, grey: np.ndarray, motion: CameraMotion) -> None:
        if motion.turn_px:
            step_px = speck.xy[0] - self.xy[0]
            turns_px = step_px - across_cut(step_px, motion.turn_px)
            self.first_xy, self.anchor_xy = moved(np.array([self.first_xy, self.anchor_xy]), turns_px)
        self.xy = speck.xy
        self.hits += 1
        self.salience += (float(speck.salience) - self.salience) / min(self.hits, 2 * LEAST_HITS)
        # Most specks never move, so only those that have get a closer look.
        if self.surroundings:
            self.surroundings.step(grey, self.xy, self.xy - self.anchor_xy, speck.sizes.max())
        elif dist(self.xy, self.anchor_xy) > SAME_PLACE_PX:
            self.surroundings = Surroundings(grey, self.xy, self.xy - self.anchor_xy)
        if self.surroundings and not self.surroundings.come_along and self.wingbeat.evidence < SURE_BEATS:
            self.wingbeat.step(motion.clock.time_s or 0.0, grey, self.xy)
            evidence = self.wingbeat.evidence
            self.tracklet.votes = Counter({BIRD if evidence > 0 else UNKNOWN: round(abs(evidence)) + 1})

    def has_travelled(self, length_px: float, least_salience: float) -> bool:
        """A twig sways about its anchor, and dust on the lens stays put in the image."""
        needed = max(LEAST_TRAVEL_PX, length_px) + CAMERA_DOUBT * dist(self.anchor_xy, self.first_xy)
        travel = min(dist(self.xy, self.anchor_xy) / needed, 2 * dist(self.xy, self.first_xy) / length_px)
        # A long flight makes up for faintness, such as that of a bird among others.
        evidence = self.salience * np.sqrt(min(travel, self.hits / LEAST_HITS, MOST_CREDIT))
        return bool(self.is_free and travel > 1 and self.hits >= LEAST_HITS and evidence >= least_salience)


class SpeckFinder:
    """`has_seen_snow` says that it has left out specks which fell together."""

    def __init__(self, settings: FindSettings, turn_px: int | None) -> None:
        self.has_seen_snow = False
        self._salience = settings.speck_salience
        association = AssociationSettings(
            start_score=float(confidence_of(settings.speck_salience / 3)),
            patience_s=1 / 3,
            trial_hits=5,
            box_spread=0.15,
            speed_spread=18,
            acceleration_spread=13,
            turn_spread=0,
        )
        self._associator = Associator(association, turn_px)
        self._trials: dict[int, _Trial] = {}

    def step(
        self, time_s: float, grey: np.ndarray, specks: Specks, number: int, motion: CameraMotion
    ) -> list[tuple[Tracklet, np.ndarray]]:
        """The live tracklets that have flown, each with its box now."""
        boxes = box_around(specks.xy, specks.sizes)
        found = Detections(to_corners(boxes), confidence_of(specks.salience), np.full(len(specks), UNKNOWN))
        live = self._associator.step(time_s, found, motion.new_from_old)
        trials = {}
        for key, row in zip(live.ids.tolist(), live.rows.tolist(), strict=True):
            trial = self._trials.get(key)
            if trial:
                trial.anchor_xy = motion.carried(trial.anchor_xy)
            trials[key] = trial = trial or _Trial(specks.xy[row])
            if row != MISSED:
                trials[key] = trial = self._tried(trial, specks, row, grey, motion)
                trial.tracklet.add(number, boxes[row], float(found.scores[row]))
        self._trials = trials
        self._mark_clutter(live, motion, size_of(grey))
        return [
            (trial.tracklet, box if row == MISSED else boxes[row])
            for trial, row, box in zip(trials.values(), live.rows, from_corners(live.boxes), strict=True)
            if trial.has_flown and not trial.tracklet.is_clutter
        ]

    def _tried(
        self, trial: _Trial, specks: Specks, row: int, grey: np.ndarray, motion: CameraMotion
    ) -> _Trial:
        """The trial after one more sighting. It starts anew if it only hopped from a speck that stayed."""
        trial.see(specks[row], grey, motion)
        is_early = motion.is_snowing and trial.hits < SNOW_HITS
        if not (trial.has_flown or is_early) and trial.has_travelled(specks.sizes[row].max(), self._salience):
            if (np.linalg.norm(specks.xy - trial.anchor_xy, axis=1) < SAME_PLACE_PX).any():
                return _Trial(specks.xy[row])
            trial.has_flown = True
        return trial

    def _mark_clutter(self, live: Identities, motion: CameraMotion, size: tuple[int, int]) -> None:
        """Snow is told by its motion in the image, since under a plain sky it passes for the background."""
        trials = list(self._trials.values())
        xy = centre_of(from_corners(live.boxes))
        velocities = live.velocities - motion.velocity(xy, xy)
        is_moving = np.array([dist(each.xy, each.first_xy) > LEAST_TRAVEL_PX for each in trials], bool)
        rows = np.flatnonzero(is_moving & (live.hits >= COURSE_HITS) & (live.rows != MISSED))
        is_falling = are_falling(xy[rows], velocities[rows], size)
        beating = sum(trials[row].tracklet.label == BIRD for row in rows[is_falling])
        across, down = np.abs(velocities[rows[is_falling]].sum(axis=0))
        if beating > is_falling.sum() / 2 and down < across:  # A flock that fills the view and descends.
            is_falling[:] = False
        motion.is_snowing = bool(is_falling.any())
        for row, falls in zip(rows, is_falling, strict=True):
            trials[row].falling += 2 if falls else -1
            self.has_seen_snow |= trials[row].falling > 2 * LEAST_HITS and trials[row].is_free
        for trial in trials:
            if trial.has_flown and trial.surroundings:
                trial.tracklet.is_clutter = trial.falling > 0 or trial.surroundings.come_along
